//! How many bytes a call moves for this rank. A receive says only how many it has room for, and so
//! has none.
//!
//! Only arguments that this rank must give are read, since a bad datatype would end the program.

use std::ffi::c_int;

use crate::interpose::{Real, real};

/// Where a call's arguments say its size. Each number is an argument's position.
#[derive(Clone, Copy)]
pub enum Payload {
    /// A count, and then its datatype.
    Counted(usize),
    /// Likewise, and then a rank, which is negative for a partner that is not there.
    WithPartner(usize),
    /// The same count for each rank of the communicator.
    ForEachRank { count: usize, communicator: usize },
    /// A list with a count for each rank. Either this rank's own is taken, or their sum.
    Listed { counts: usize, datatype: usize, communicator: usize, is_sum: bool },
    /// A gather or scatter, in which the root gives its own part with other arguments than the rest.
    Rooted { count: usize, at_root: &'static Payload, root: usize },
}

impl Payload {
    pub const fn of(name: &str) -> Option<Payload> {
        use Payload::*;
        const fn own(counts: usize, datatype: usize, communicator: usize) -> Payload {
            Listed { counts, datatype, communicator, is_sum: false }
        }
        Some(match name.as_bytes() {
            b"Send" | b"Bsend" | b"Ssend" | b"Rsend" | b"Isend" | b"Ibsend" | b"Issend"
            | b"Irsend" | b"Sendrecv" | b"Sendrecv_replace" | b"Put" | b"Get" | b"Accumulate"
            | b"Rput" | b"Rget" | b"Raccumulate" | b"Bcast" | b"Ibcast" => WithPartner(1),
            b"Reduce"
            | b"Ireduce"
            | b"Allreduce"
            | b"Iallreduce"
            | b"Scan"
            | b"Iscan"
            | b"Exscan"
            | b"Iexscan"
            | b"Reduce_scatter_block"
            | b"Ireduce_scatter_block"
            | b"File_read"
            | b"File_write"
            | b"File_read_all"
            | b"File_write_all"
            | b"File_iread"
            | b"File_iwrite" => Counted(2),
            b"File_read_at" | b"File_write_at" | b"File_read_at_all" | b"File_write_at_all"
            | b"File_iread_at" | b"File_iwrite_at" => Counted(3),
            b"Allgather" | b"Iallgather" => Counted(4),
            b"Allgatherv" | b"Iallgatherv" => own(4, 6, 7),
            b"Reduce_scatter" | b"Ireduce_scatter" => own(2, 3, 5),
            b"Alltoall" | b"Ialltoall" => ForEachRank { count: 4, communicator: 6 },
            b"Alltoallv" | b"Ialltoallv" => {
                Listed { counts: 5, datatype: 7, communicator: 8, is_sum: true }
            }
            b"Gather" | b"Igather" => Rooted { count: 1, at_root: &Counted(4), root: 6 },
            b"Gatherv" | b"Igatherv" => {
                Rooted { count: 1, at_root: &const { own(4, 6, 8) }, root: 7 }
            }
            b"Scatter" | b"Iscatter" => Rooted { count: 4, at_root: &Counted(1), root: 6 },
            b"Scatterv" | b"Iscatterv" => {
                Rooted { count: 5, at_root: &const { own(1, 3, 8) }, root: 7 }
            }
            _ => return None,
        })
    }

    pub fn bytes(self, call: &FinishedCall) -> Option<u64> {
        let (count, datatype) = match self {
            Payload::WithPartner(count) if call.number(count + 2) < 0 => return None,
            Payload::Counted(count) | Payload::WithPartner(count) => {
                (call.number(count), count + 1)
            }
            Payload::ForEachRank { count, communicator } => {
                (call.number(count) * call.place_in(communicator)?.size, count + 1)
            }
            Payload::Listed { counts, datatype, communicator, is_sum } => {
                let place = call.place_in(communicator)?;
                let ranks = if is_sum { 0..place.size } else { place.rank..place.rank + 1 };
                (ranks.map(|rank| call.listed(counts, rank, &place)).sum(), datatype)
            }
            Payload::Rooted { count, at_root, root } => {
                let is_root = call.place_in(root + 1)?.rank == call.number(root);
                return if is_root { *at_root } else { Payload::Counted(count) }.bytes(call);
            }
        };
        let count = u64::try_from(count).ok().filter(|&count| count > 0)?;
        let size = call.ask([real!(PMPI_Type_size), real!(pmpi_type_size_)], datatype)?;
        Some(u64::try_from(size as c_int).ok()? * count)
    }
}

/// The arguments of a call that has succeeded. Their positions come from [`Payload::of`].
pub struct FinishedCall<'a> {
    arguments: &'a [usize],
    is_fortran: bool,
}

/// This rank in a communicator.
struct OwnRank {
    rank: i64,
    size: i64,
    /// Whether this is a Fortran with 8-byte integers.
    has_wide_integers: bool,
}

impl<'a> FinishedCall<'a> {
    /// # Safety
    /// MPI has just accepted these arguments, for the function whose payload will be asked for.
    pub unsafe fn new(arguments: &'a [usize], is_fortran: bool) -> Self {
        FinishedCall { arguments, is_fortran }
    }

    fn number(&self, at: usize) -> i64 {
        let word = self.arguments[at];
        // SAFETY: see `new`. Fortran passes each number's address.
        if self.is_fortran { unsafe { *(word as *const c_int) } } else { word as c_int }.into()
    }

    fn listed(&self, at: usize, rank: i64, place: &OwnRank) -> i64 {
        let step = if place.has_wide_integers { 2 } else { 1 };
        // SAFETY: see `new`. The list has a count for each rank of the communicator.
        unsafe { *(self.arguments[at] as *const c_int).add(step * rank as usize) }.into()
    }

    /// `None` between two groups, where ranks and lists mean something else.
    fn place_in(&self, communicator: usize) -> Option<OwnRank> {
        let is_inter =
            self.ask([real!(PMPI_Comm_test_inter), real!(pmpi_comm_test_inter_)], communicator)?;
        (is_inter as c_int == 0).then_some(())?;
        let rank = self.ask([real!(PMPI_Comm_rank), real!(pmpi_comm_rank_)], communicator)?;
        let size = self.ask([real!(PMPI_Comm_size), real!(pmpi_comm_size_)], communicator)?;
        let has_wide_integers = size >> 32 == 0;
        Some(OwnRank {
            rank: (rank as c_int).into(),
            size: (size as c_int).into(),
            has_wide_integers,
        })
    }

    /// Calls the C or the Fortran one of two functions that say one number about a handle. The upper
    /// half of the answer is all ones, unless that number has 8 bytes.
    fn ask(&self, functions: [&Real; 2], handle: usize) -> Option<i64> {
        type Query = unsafe extern "C" fn(usize, *mut i64, *mut i64);
        let (mut answer, mut status) = (-1i64, 0i64);
        // SAFETY: see `new`. C ignores the third argument.
        unsafe {
            let query = functions[usize::from(self.is_fortran)].optional::<Query>()?;
            query(self.arguments[handle], &mut answer, &mut status);
        }
        Some(answer)
    }
}
