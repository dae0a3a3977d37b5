// SPDX-License-Identifier: Apache-2.0
#pragma once

/// X(method, request type, handler in FlowTranslator, reply type) for each method of the DocaFlow service.
#define SOFTDPU_FLOW_METHODS(X)                                                                            \
    X(DocaFlowInit, DocaFlowCfg, init, Reply)                                                              \
    X(DocaFlowDestroy, DocaFlowEmptyRequest, destroy, Reply)                                               \
    X(ShutdownServer, DocaFlowEmptyRequest, shut_down, Reply)                                              \
    X(DocaFlowPortStart, DocaFlowPortCfg, start_port, Reply)                                               \
    X(DocaFlowPortStop, DocaFlowPort, stop_port, Reply)                                                    \
    X(DocaFlowPortPair, DocaFlowPortPairRequest, pair_ports, Reply)                                        \
    X(DocaFlowPortPrivData, DocaFlowPort, read_private_data, Reply)                                        \
    X(DocaFlowPortPipesFlush, DocaFlowPort, flush_pipes, Reply)                                            \
    X(DocaFlowPortPipesDump, DocaFlowPort, dump_pipes, Reply)                                              \
    X(DocaFlowSharedResourceCfg, DocaFlowSharedResourceCfgRequest, configure_shared, Reply)                \
    X(DocaFlowSharedResourcesBind, DocaFlowSharedResourcesBindRequest, bind_shared, Reply)                 \
    X(DocaFlowSharedResourcesQuery, DocaFlowSharedResourcesQueryRequest, query_shared, Reply)              \
    X(DocaFlowPipeCreate, DocaFlowPipeCreateRequest, create_pipe, Reply)                                   \
    X(DocaFlowPipeDestroy, DocaFlowPipeDestroyRequest, destroy_pipe, Reply)                                \
    X(DocaFlowPipeDump, DocaFlowPipe, dump_pipe, Reply)                                                    \
    X(DocaFlowQueryPipeMiss, DocaFlowPipe, query_miss, Reply)                                              \
    X(DocaFlowPipeAddEntry, DocaFlowPipeAddEntryRequest, add_basic, Reply)                                 \
    X(DocaFlowPipeControlAddEntry, DocaFlowPipeControlAddEntryRequest, add_control, Reply)                 \
    X(DocaFlowPipeLpmAddEntry, DocaFlowPipeLpmAddEntryRequest, add_lpm, Reply)                             \
    X(DocaFlowPipeHashAddEntry, DocaFlowPipeHashAddEntryRequest, add_hash, Reply)                          \
    X(DocaFlowPipeOrderedListAddEntry, DocaFlowPipeOrderedListAddEntryRequest, add_ordered_list, Reply)    \
    X(DocaFlowPipeUpdateEntry, DocaFlowPipeUpdateEntryRequest, update_basic, Reply)                        \
    X(DocaFlowPipeLpmUpdateEntry, DocaFlowPipeUpdateEntryRequest, update_lpm, Reply)                       \
    X(DocaFlowPipeRmEntry, DocaFlowPipeRmEntryRequest, remove_entry, Reply)                                \
    X(DocaFlowEntriesProcess, DocaFlowEntriesProcessRequest, process_entries, Reply)                       \
    X(DocaFlowAgingHandle, DocaFlowAgingHandleRequest, age_entries, Reply)                                 \
    X(DocaFlowPipeEntryGetStatus, DocaFlowPipeEntryGetStatusRequest, get_status, Reply)                    \
    X(DocaFlowQueryEntry, DocaFlowQueryEntryRequest, query_entry, Reply)                                   \
    X(DocaFlowGetTarget, DocaFlowGetTargetRequest, get_target, Reply)                                      \
    X(DocaFlowMplsLabelEncode, DocaFlowMplsLabelEncodeRequest, encode_mpls, Reply)                         \
    X(DocaFlowMplsLabelDecode, DocaFlowMplsLabelDecodeRequest, decode_mpls, Reply)                         \
    X(DocaFlowParserGeneveOptCreate, DocaFlowParserGeneveOptCreateRequest, create_geneve_parser, Reply)    \
    X(DocaFlowParserGeneveOptDestroy, DocaFlowParserGeneveOptDestroyRequest, destroy_geneve_parser, Reply) \
    X(DocaFlowPortSwitchGet, DocaFlowEmptyRequest, get_switch, Reply)                                      \
    X(DocaFlowCtAddEntry, DocaFlowCtAddEntryRequest, add_connection, Reply)                                \
    X(DocaFlowCtUpdateEntry, DocaFlowCtUpdateEntryRequest, update_connection, Reply)                       \
    X(DocaFlowCtRmEntry, DocaFlowCtRmEntryRequest, remove_connection, Reply)                               \
    X(DocaFlowCtGetEntry, DocaFlowCtGetEntryRequest, get_connection, Reply)

/// Likewise for the FlowRules service.
#define SOFTDPU_RULES_METHODS(X)                                  \
    X(AddAclEntry, v1::AclEntryRequest, add_acl, Reply)           \
    X(AddEntries, v1::AddEntriesRequest, add_entries, BatchReply) \
    X(RemoveEntries, v1::RemoveEntriesRequest, remove_entries, BatchReply)
