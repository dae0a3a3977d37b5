# SPDX-License-Identifier: Apache-2.0
number_of_ports: 2
description: The vectors of rewriter.c.
use_cases:
  - name: rewrite and update
    args: ""
    stages:
      - name: before
        packets_to_send:
          - receiving_port: 0
            packets:
              - Ether()/IP(src='10.0.0.1', dst='10.0.0.2')/TCP(dport=53)/Raw(load=b'not UDP')
              - Ether()/IP(src='10.0.0.1', dst='10.0.0.2')/UDP(sport=7, dport=53)/Raw(load=b'first')
              - Ether()/Dot1Q(vlan=5)/IP()/UDP(sport=7, dport=53)/Raw(load=b'second')
        validation:
          - type: packet
            expected_packets:
              - forwarding_port: 1
                packets:
                  - Ether()/IP(src='10.0.0.1', dst='10.9.9.9')/UDP(sport=7, dport=53)/Raw(load=b'first')
                  - Ether()/Dot1Q(vlan=5)/IP(dst='10.9.9.9')/UDP(sport=7, dport=53)/Raw(load=b'second')
          - type: dump
            expected_text:
              - "rewritten: 2"
      - name: after
        packets_to_send:
          - receiving_port: 0
            packets:
              - Ether()/IP()/UDP(sport=7, dport=53)/Raw(load=b'third')
        validation:
          - type: packet
            expected_packets:
              - forwarding_port: 1
                packets:
                  - Ether()/IP(dst='10.8.8.8')/UDP(sport=7, dport=53)/Raw(load=b'third')
          - type: pattern
            expected_pattern:
              - 'rewritten: [3-4]'
