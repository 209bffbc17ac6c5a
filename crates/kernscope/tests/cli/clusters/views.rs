//! The spread over ranks in each view, the ranks view, and one rank alone.

use serde_json::{Value, json};

use super::{Mpi, call, of_ranks};
use crate::sandbox::{Sandbox, line, number};

#[test]
fn the_slowest_rank_is_the_one_that_the_others_wait_for() {
    let sandbox = Mpi::Open.built();
    // The ranks start at different times, so their own clocks would disagree.
    let late = "sleep 0.$((OMPI_COMM_WORLD_RANK * 3)); exec kernscope run -o job --trace --view ranks ./app uneven";
    let text = sandbox.ok(&format!("$MPIRUN -n 3 sh -c '{late}'")).err;
    let cause = format!("at mpi.c:{} work makes it so", line("mpi.c", "work"));
    assert!(text.contains("Rank 1 is the slowest") && text.contains(&cause), "{text}");

    let report = sandbox.report("job");
    let (working, waiting) = (of_ranks(&report, "working_ns"), of_ranks(&report, "waiting_ns"));
    assert!(working[1] > 1_200_000_000 && waiting[0] > 600_000_000 && waiting[1] < waiting[0]);
    let alone = [0, 1, 2].map(|rank| sandbox.report(&format!("job --rank {rank}")));
    let times = alone.each_ref().map(|it| number(&it.list("kernels")[0]["total_ns"]));
    let spread = &report.list("kernels")[0]["per_rank"];
    assert_eq!(
        json!([spread["min_ns"], spread["max_ns"], spread["max_rank"]]),
        json!([times.iter().min(), times[1], 1])
    );
    assert_eq!(call(&alone[2], "MPI_Barrier")["calls"], 1);

    let trace = sandbox.ok("kernscope export job --format perfetto -o -").out;
    let trace: Value = serde_json::from_str(&trace).unwrap();
    let events = || trace["traceEvents"].as_array().unwrap().iter();
    let barriers = events().filter(|it| it["name"] == "MPI_Barrier");
    let span = |it: &Value| (it["ts"].as_f64().unwrap(), it["dur"].as_f64().unwrap());
    let last_in = barriers.clone().map(|it| span(it).0).fold(0.0, f64::max);
    for barrier in barriers.clone() {
        let track = events().find(|it| it["name"] == "process_name" && it["pid"] == barrier["pid"]);
        assert_eq!(track.unwrap()["args"]["name"], format!("Rank {}", number(&barrier["pid"]) - 1));
        // Nobody leaves a barrier before the last has entered it. Times are in microseconds.
        assert!(span(barrier).0 + span(barrier).1 > last_in - 50_000.0, "{barrier}");
    }
    assert_eq!(barriers.count(), 3);
}

/// A `.cali` file in which each of three ranks has a region with two regions and an MPI call in it.
fn caliper() -> Sandbox {
    let mut text = String::new();
    let attributes = [("region", 276, 3), ("loop", 276, 3), ("mpi.function", 276, 3)];
    let attributes =
        attributes.into_iter().chain([("mpi.rank", 65, 1), ("sum#time.duration.ns", 2113, 2)]);
    for ((name, properties, sort), id) in attributes.zip((20..).step_by(2)) {
        text += &format!("__rec=node,id={id},attr=10,data={properties},parent={sort}\n");
        text += &format!("__rec=node,id={},attr=8,data={name},parent={id}\n", id + 1);
    }
    text += "__rec=node,id=40,attr=21,data=step\n__rec=node,id=41,attr=21,data=flux,parent=40\n";
    text += "__rec=node,id=42,attr=21,data=pack,parent=40\n__rec=node,id=43,attr=25,data=MPI_Wait,parent=40\n";
    for (rank, times) in [(4, [1, 20, 10, 69]), (5, [1, 80, 12, 7]), (9, [1, 20, 8, 71])] {
        for (node, ms) in (40..).zip(times) {
            text += &format!("__rec=ctx,ref={node},attr=27=29,data={rank}={ms}000000\n");
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("job.cali", text);
    sandbox
}

#[test]
fn calipers_ranks_have_every_view() {
    let sandbox = caliper();
    let view = |options| {
        format!("$ {options}\n{}", sandbox.ok(&format!("kernscope report job.cali {options}")).out)
    };
    let views = ["--view kernels", "--view functions", "--view ranks", "--rank 5", "--within flux"];
    insta::assert_snapshot!(views.map(view).join("\n"));
    let spread = json!({"min_ns": 20_000_000, "mean_ns": 40_000_000, "max_ns": 80_000_000, "max_rank": 5, "imbalance": 1.0});
    assert_eq!(sandbox.report("job.cali").node(&["step", "flux"])["per_rank"], spread);
}

/// The Kokkos timer's file of a rank whose kernels took these seconds.
fn timer_file(kernels: &[(&str, f64)]) -> Vec<u8> {
    let mut bytes = 100f64.to_le_bytes().to_vec();
    for (name, seconds) in kernels {
        bytes.extend([32 + name.len() as u32, name.len() as u32].map(u32::to_le_bytes).concat());
        bytes.extend(name.bytes().chain(1u64.to_le_bytes()));
        bytes.extend([*seconds, seconds * seconds].map(f64::to_le_bytes).concat());
        bytes.extend(0u32.to_le_bytes());
    }
    bytes
}

#[test]
fn a_folder_of_another_tools_files_has_every_view() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir files");
    for rank in 0..40 {
        let mut kernels =
            vec![("a.cpp::3::flux", 1.0 + f64::from(rank % 2)), ("a.cpp::9::flux", 4.0)];
        kernels.extend((rank == 37).then_some(("b.cpp::5::edge", 8.0)));
        let turn = rank as usize % 2;
        kernels.rotate_left(turn);
        sandbox.write(&format!("files/node-{}.dat", 100 + rank), timer_file(&kernels));
    }
    let view = |options| {
        format!("$ {options}\n{}", sandbox.ok(&format!("kernscope report files {options}")).out)
    };
    let views =
        ["--view kernels", "--view functions", "--view tree", "--view ranks --top 4", "--rank 37"];
    insta::assert_snapshot!(views.map(view).join("\n"));
    let ran = sandbox.shell("kernscope report files --rank 40");
    assert!(ran.code == Some(2) && ran.err.contains("it has ranks 0-39"), "{}", ran.err);
}
