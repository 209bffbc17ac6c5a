//! The functions that can take time, each with its Fortran name and its number of arguments in C.
//! After a `+` comes the number of strings, whose lengths Fortran passes too.
//!
//! All are in MPI 3.1. A program may test for a newer one by a weak symbol, and must not find ours
//! where its MPI has none.

super::hooks! { POINT_TO_POINT:
    Send send 6, Bsend bsend 6, Ssend ssend 6, Rsend rsend 6, Recv recv 7, Mrecv mrecv 5,
    Sendrecv sendrecv 12, Sendrecv_replace sendrecv_replace 9, Isend isend 7, Ibsend ibsend 7,
    Issend issend 7, Irsend irsend 7, Irecv irecv 7, Imrecv imrecv 5, Start start 1,
    Startall startall 2,
}

super::hooks! { WAIT:
    Wait wait 2, Waitall waitall 3, Waitany waitany 4, Waitsome waitsome 5, Test test 3,
    Testall testall 4, Testany testany 5, Testsome testsome 5, Probe probe 4, Iprobe iprobe 5,
    Mprobe mprobe 5, Improbe improbe 6, Request_get_status request_get_status 3,
    Buffer_detach buffer_detach 2,
}

super::hooks! { COLLECTIVE:
    Barrier barrier 1, Ibarrier ibarrier 2, Bcast bcast 5, Ibcast ibcast 6, Gather gather 8,
    Igather igather 9, Gatherv gatherv 9, Igatherv igatherv 10, Scatter scatter 8,
    Iscatter iscatter 9, Scatterv scatterv 9, Iscatterv iscatterv 10, Allgather allgather 7,
    Iallgather iallgather 8, Allgatherv allgatherv 8, Iallgatherv iallgatherv 9,
    Alltoall alltoall 7, Ialltoall ialltoall 8, Alltoallv alltoallv 9, Ialltoallv ialltoallv 10,
    Alltoallw alltoallw 9, Ialltoallw ialltoallw 10, Reduce reduce 7, Ireduce ireduce 8,
    Allreduce allreduce 6, Iallreduce iallreduce 7, Reduce_scatter reduce_scatter 6,
    Ireduce_scatter ireduce_scatter 7, Reduce_scatter_block reduce_scatter_block 6,
    Ireduce_scatter_block ireduce_scatter_block 7, Scan scan 6, Iscan iscan 7, Exscan exscan 6,
    Iexscan iexscan 7, Neighbor_allgather neighbor_allgather 7,
    Ineighbor_allgather ineighbor_allgather 8, Neighbor_allgatherv neighbor_allgatherv 8,
    Ineighbor_allgatherv ineighbor_allgatherv 9, Neighbor_alltoall neighbor_alltoall 7,
    Ineighbor_alltoall ineighbor_alltoall 8, Neighbor_alltoallv neighbor_alltoallv 9,
    Ineighbor_alltoallv ineighbor_alltoallv 10, Neighbor_alltoallw neighbor_alltoallw 9,
    Ineighbor_alltoallw ineighbor_alltoallw 10, Comm_dup comm_dup 2,
    Comm_dup_with_info comm_dup_with_info 3, Comm_idup comm_idup 3, Comm_create comm_create 3,
    Comm_create_group comm_create_group 4, Comm_split comm_split 4,
    Comm_split_type comm_split_type 5, Comm_free comm_free 1, Cart_create cart_create 6,
    Cart_sub cart_sub 3, Graph_create graph_create 6, Dist_graph_create dist_graph_create 9,
    Dist_graph_create_adjacent dist_graph_create_adjacent 10, Intercomm_create intercomm_create 6,
    Intercomm_merge intercomm_merge 3, Finalize finalize 0,
}

super::hooks! { ONE_SIDED:
    Put put 8, Get get 8, Accumulate accumulate 9, Get_accumulate get_accumulate 12,
    Fetch_and_op fetch_and_op 7, Compare_and_swap compare_and_swap 7, Rput rput 9, Rget rget 9,
    Raccumulate raccumulate 10, Rget_accumulate rget_accumulate 13, Win_create win_create 6,
    Win_create_dynamic win_create_dynamic 3, Win_allocate win_allocate 6,
    Win_allocate_shared win_allocate_shared 6, Win_free win_free 1, Win_fence win_fence 2,
    Win_start win_start 3, Win_complete win_complete 1, Win_post win_post 3, Win_wait win_wait 1,
    Win_test win_test 2, Win_lock win_lock 4, Win_lock_all win_lock_all 2, Win_unlock win_unlock 2,
    Win_unlock_all win_unlock_all 1, Win_flush win_flush 2, Win_flush_all win_flush_all 1,
    Win_flush_local win_flush_local 2, Win_flush_local_all win_flush_local_all 1,
    Win_sync win_sync 1,
}

super::hooks! { FILE:
    File_open file_open 5 + 1, File_close file_close 1, File_delete file_delete 2 + 1,
    File_sync file_sync 1, File_set_size file_set_size 2, File_preallocate file_preallocate 2,
    File_set_view file_set_view 6 + 1, File_seek_shared file_seek_shared 3, File_read file_read 5,
    File_read_at file_read_at 6, File_read_all file_read_all 5, File_read_at_all file_read_at_all 6,
    File_read_shared file_read_shared 5, File_read_ordered file_read_ordered 5,
    File_iread file_iread 5, File_iread_at file_iread_at 6, File_iread_all file_iread_all 5,
    File_iread_at_all file_iread_at_all 6, File_iread_shared file_iread_shared 5,
    File_read_all_begin file_read_all_begin 4, File_read_all_end file_read_all_end 3,
    File_read_at_all_begin file_read_at_all_begin 5, File_read_at_all_end file_read_at_all_end 3,
    File_read_ordered_begin file_read_ordered_begin 4,
    File_read_ordered_end file_read_ordered_end 3, File_write file_write 5,
    File_write_at file_write_at 6, File_write_all file_write_all 5,
    File_write_at_all file_write_at_all 6, File_write_shared file_write_shared 5,
    File_write_ordered file_write_ordered 5, File_iwrite file_iwrite 5,
    File_iwrite_at file_iwrite_at 6, File_iwrite_all file_iwrite_all 5,
    File_iwrite_at_all file_iwrite_at_all 6, File_iwrite_shared file_iwrite_shared 5,
    File_write_all_begin file_write_all_begin 4, File_write_all_end file_write_all_end 3,
    File_write_at_all_begin file_write_at_all_begin 5,
    File_write_at_all_end file_write_at_all_end 3,
    File_write_ordered_begin file_write_ordered_begin 4,
    File_write_ordered_end file_write_ordered_end 3,
}

super::hooks! { SET_UP:
    Init init 2, Init_thread init_thread 4,
}

// What `use mpi` calls when the base is a `TYPE(C_PTR)`.
super::hook!(ONE_SIDED, Win_allocate, 7, "mpi_win_allocate_cptr_");
super::hook!(ONE_SIDED, Win_allocate_shared, 7, "mpi_win_allocate_shared_cptr_");

#[cfg(test)]
#[test]
fn arguments_agree_with_the_header() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let mut source = String::from(
        "#include <mpi.h>\n#include <type_traits>\n\
         template <class... A> constexpr bool takes(int (*)(A...), int all, int strings) {\n\
         return sizeof...(A) == all && (0 + ... + std::is_same_v<A, const char *>) == strings; }\n",
    );
    for (name, all, strings) in [POINT_TO_POINT, WAIT, COLLECTIVE, ONE_SIDED, FILE, SET_UP].concat()
    {
        source += &format!("static_assert(takes(MPI_{name}, {all}, {strings}));\n");
    }
    let mut compiler = Command::new("mpicc.mpich");
    compiler.args(["-w", "-fsyntax-only", "-std=c++17", "-DMPICH_SKIP_MPICXX", "-xc++", "-"]);
    let mut compiler = compiler.stdin(Stdio::piped()).spawn().unwrap();
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success());
}
