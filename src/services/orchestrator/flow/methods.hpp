// SPDX-License-Identifier: Apache-2.0
#pragma once

/// X(method, request type, handler in FlowTranslator) for each method of the DocaFlow service.
#define SOFTDPU_FLOW_METHODS(X)                                                                     \
    X(DocaFlowInit, DocaFlowCfg, init)                                                              \
    X(DocaFlowDestroy, DocaFlowEmptyRequest, destroy)                                               \
    X(ShutdownServer, DocaFlowEmptyRequest, shut_down)                                              \
    X(DocaFlowPortStart, DocaFlowPortCfg, start_port)                                               \
    X(DocaFlowPortStop, DocaFlowPort, stop_port)                                                    \
    X(DocaFlowPortPair, DocaFlowPortPairRequest, pair_ports)                                        \
    X(DocaFlowPortPrivData, DocaFlowPort, read_private_data)                                        \
    X(DocaFlowPortPipesFlush, DocaFlowPort, flush_pipes)                                            \
    X(DocaFlowPortPipesDump, DocaFlowPort, dump_pipes)                                              \
    X(DocaFlowSharedResourceCfg, DocaFlowSharedResourceCfgRequest, configure_shared)                \
    X(DocaFlowSharedResourcesBind, DocaFlowSharedResourcesBindRequest, bind_shared)                 \
    X(DocaFlowSharedResourcesQuery, DocaFlowSharedResourcesQueryRequest, query_shared)              \
    X(DocaFlowPipeCreate, DocaFlowPipeCreateRequest, create_pipe)                                   \
    X(DocaFlowPipeDestroy, DocaFlowPipeDestroyRequest, destroy_pipe)                                \
    X(DocaFlowPipeDump, DocaFlowPipe, dump_pipe)                                                    \
    X(DocaFlowQueryPipeMiss, DocaFlowPipe, query_miss)                                              \
    X(DocaFlowPipeAddEntry, DocaFlowPipeAddEntryRequest, add_basic)                                 \
    X(DocaFlowPipeControlAddEntry, DocaFlowPipeControlAddEntryRequest, add_control)                 \
    X(DocaFlowPipeLpmAddEntry, DocaFlowPipeLpmAddEntryRequest, add_lpm)                             \
    X(DocaFlowPipeHashAddEntry, DocaFlowPipeHashAddEntryRequest, add_hash)                          \
    X(DocaFlowPipeOrderedListAddEntry, DocaFlowPipeOrderedListAddEntryRequest, add_ordered_list)    \
    X(DocaFlowPipeUpdateEntry, DocaFlowPipeUpdateEntryRequest, update_basic)                        \
    X(DocaFlowPipeLpmUpdateEntry, DocaFlowPipeUpdateEntryRequest, update_lpm)                       \
    X(DocaFlowPipeRmEntry, DocaFlowPipeRmEntryRequest, remove_entry)                                \
    X(DocaFlowEntriesProcess, DocaFlowEntriesProcessRequest, process_entries)                       \
    X(DocaFlowAgingHandle, DocaFlowAgingHandleRequest, age_entries)                                 \
    X(DocaFlowPipeEntryGetStatus, DocaFlowPipeEntryGetStatusRequest, get_status)                    \
    X(DocaFlowQueryEntry, DocaFlowQueryEntryRequest, query_entry)                                   \
    X(DocaFlowGetTarget, DocaFlowGetTargetRequest, get_target)                                      \
    X(DocaFlowMplsLabelEncode, DocaFlowMplsLabelEncodeRequest, encode_mpls)                         \
    X(DocaFlowMplsLabelDecode, DocaFlowMplsLabelDecodeRequest, decode_mpls)                         \
    X(DocaFlowParserGeneveOptCreate, DocaFlowParserGeneveOptCreateRequest, create_geneve_parser)    \
    X(DocaFlowParserGeneveOptDestroy, DocaFlowParserGeneveOptDestroyRequest, destroy_geneve_parser) \
    X(DocaFlowPortSwitchGet, DocaFlowEmptyRequest, reject_switch)                                   \
    X(DocaFlowCtAddEntry, DocaFlowCtAddEntryRequest, reject_ct)                                     \
    X(DocaFlowCtUpdateEntry, DocaFlowCtUpdateEntryRequest, reject_ct)                               \
    X(DocaFlowCtRmEntry, DocaFlowCtRmEntryRequest, reject_ct)                                       \
    X(DocaFlowCtGetEntry, DocaFlowCtGetEntryRequest, reject_ct)
