//! The functions that can take time, each with its Fortran name.
//!
//! All are in MPI 3.1. A program may test for a newer one by a weak symbol, and must not find ours
//! where its MPI has none.

super::hooks! { POINT_TO_POINT:
    Send send, Bsend bsend, Ssend ssend, Rsend rsend, Recv recv, Mrecv mrecv, Sendrecv sendrecv,
    Sendrecv_replace sendrecv_replace, Isend isend, Ibsend ibsend, Issend issend, Irsend irsend,
    Irecv irecv, Imrecv imrecv, Start start, Startall startall,
}

super::hooks! { WAIT:
    Wait wait, Waitall waitall, Waitany waitany, Waitsome waitsome, Test test, Testall testall,
    Testany testany, Testsome testsome, Probe probe, Iprobe iprobe, Mprobe mprobe, Improbe improbe,
    Request_get_status request_get_status, Buffer_detach buffer_detach,
}

super::hooks! { COLLECTIVE:
    Barrier barrier, Ibarrier ibarrier, Bcast bcast, Ibcast ibcast, Gather gather, Igather igather,
    Gatherv gatherv, Igatherv igatherv, Scatter scatter, Iscatter iscatter, Scatterv scatterv,
    Iscatterv iscatterv, Allgather allgather, Iallgather iallgather, Allgatherv allgatherv,
    Iallgatherv iallgatherv, Alltoall alltoall, Ialltoall ialltoall, Alltoallv alltoallv,
    Ialltoallv ialltoallv, Alltoallw alltoallw, Ialltoallw ialltoallw, Reduce reduce,
    Ireduce ireduce, Allreduce allreduce, Iallreduce iallreduce, Reduce_scatter reduce_scatter,
    Ireduce_scatter ireduce_scatter, Reduce_scatter_block reduce_scatter_block,
    Ireduce_scatter_block ireduce_scatter_block, Scan scan, Iscan iscan, Exscan exscan,
    Iexscan iexscan, Neighbor_allgather neighbor_allgather, Ineighbor_allgather ineighbor_allgather,
    Neighbor_allgatherv neighbor_allgatherv, Ineighbor_allgatherv ineighbor_allgatherv,
    Neighbor_alltoall neighbor_alltoall, Ineighbor_alltoall ineighbor_alltoall,
    Neighbor_alltoallv neighbor_alltoallv, Ineighbor_alltoallv ineighbor_alltoallv,
    Neighbor_alltoallw neighbor_alltoallw, Ineighbor_alltoallw ineighbor_alltoallw,
    Comm_dup comm_dup, Comm_dup_with_info comm_dup_with_info, Comm_idup comm_idup,
    Comm_create comm_create, Comm_create_group comm_create_group, Comm_split comm_split,
    Comm_split_type comm_split_type, Comm_free comm_free, Cart_create cart_create,
    Cart_sub cart_sub, Graph_create graph_create, Dist_graph_create dist_graph_create,
    Dist_graph_create_adjacent dist_graph_create_adjacent, Intercomm_create intercomm_create,
    Intercomm_merge intercomm_merge, Finalize finalize,
}

super::hooks! { ONE_SIDED:
    Put put, Get get, Accumulate accumulate, Get_accumulate get_accumulate,
    Fetch_and_op fetch_and_op, Compare_and_swap compare_and_swap, Rput rput, Rget rget,
    Raccumulate raccumulate, Rget_accumulate rget_accumulate, Win_create win_create,
    Win_create_dynamic win_create_dynamic, Win_allocate win_allocate,
    Win_allocate_shared win_allocate_shared, Win_free win_free, Win_fence win_fence,
    Win_start win_start, Win_complete win_complete, Win_post win_post, Win_wait win_wait,
    Win_test win_test, Win_lock win_lock, Win_lock_all win_lock_all, Win_unlock win_unlock,
    Win_unlock_all win_unlock_all, Win_flush win_flush, Win_flush_all win_flush_all,
    Win_flush_local win_flush_local, Win_flush_local_all win_flush_local_all, Win_sync win_sync,
}

super::hooks! { FILE:
    File_open file_open, File_close file_close, File_delete file_delete, File_sync file_sync,
    File_set_size file_set_size, File_preallocate file_preallocate, File_set_view file_set_view,
    File_seek_shared file_seek_shared, File_read file_read, File_read_at file_read_at,
    File_read_all file_read_all, File_read_at_all file_read_at_all,
    File_read_shared file_read_shared, File_read_ordered file_read_ordered, File_iread file_iread,
    File_iread_at file_iread_at, File_iread_all file_iread_all, File_iread_at_all file_iread_at_all,
    File_iread_shared file_iread_shared, File_read_all_begin file_read_all_begin,
    File_read_all_end file_read_all_end, File_read_at_all_begin file_read_at_all_begin,
    File_read_at_all_end file_read_at_all_end, File_read_ordered_begin file_read_ordered_begin,
    File_read_ordered_end file_read_ordered_end, File_write file_write, File_write_at file_write_at,
    File_write_all file_write_all, File_write_at_all file_write_at_all,
    File_write_shared file_write_shared, File_write_ordered file_write_ordered,
    File_iwrite file_iwrite, File_iwrite_at file_iwrite_at, File_iwrite_all file_iwrite_all,
    File_iwrite_at_all file_iwrite_at_all, File_iwrite_shared file_iwrite_shared,
    File_write_all_begin file_write_all_begin, File_write_all_end file_write_all_end,
    File_write_at_all_begin file_write_at_all_begin, File_write_at_all_end file_write_at_all_end,
    File_write_ordered_begin file_write_ordered_begin,
    File_write_ordered_end file_write_ordered_end,
}

super::hooks! { SET_UP:
    Init init, Init_thread init_thread,
}

// What `use mpi` calls when the base is a `TYPE(C_PTR)`.
super::hook!(ONE_SIDED, Win_allocate, "mpi_win_allocate_cptr_");
super::hook!(ONE_SIDED, Win_allocate_shared, "mpi_win_allocate_shared_cptr_");
