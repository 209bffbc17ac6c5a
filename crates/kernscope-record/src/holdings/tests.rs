use super::*;

fn at(end: u64) -> CallTicks {
    CallTicks { end, length: 0 }
}

fn request(layer: MemoryLayer, space: &'static str, bytes: u64) -> MemoryRequest<'static> {
    MemoryRequest { layer, space: space.as_bytes(), label: b"x", bytes, ..MemoryRequest::default() }
}

/// Against a record that keeps everything.
#[test]
fn the_peak_the_refusal_and_each_column_have_what_each_stack_held_then() {
    const STACKS: usize = 6;
    for seed in 1..20u64 {
        let mut state = seed;
        let mut random = |below: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) % below
        };
        let (mut book, mut live) = (MemoryBook::default(), Vec::new());
        let (mut tick, mut held, mut at_refusal) = (0, [0; STACKS], [0; STACKS]);
        let mut past = vec![(tick, held)];
        for address in 1..2000 {
            tick += if random(200) == 0 { random(1 << (10 + seed)) } else { random(3000) };
            if live.is_empty() || random(2) == 0 {
                let (stack, bytes) = (random(STACKS as u64) as usize, 1 + random(1000));
                let request = request(MemoryLayer::Driver, "s", bytes);
                book.allocate(request, address, stack as u32, at(tick));
                live.push((address, stack, bytes));
                held[stack] += bytes;
            } else {
                let (address, stack, bytes) = live.swap_remove(random(live.len() as u64) as usize);
                book.free(MemoryLayer::Driver, address, tick);
                held[stack] -= bytes;
            }
            if address % 700 == 0 {
                book.refuse(request(MemoryLayer::Driver, "s", 1 << 40), 0);
                at_refusal = held;
            }
            past.push((tick, held));
        }
        let first_highest = |states: &[(u64, [u64; STACKS])]| {
            states.iter().rev().max_by_key(|(_, held)| held.iter().sum::<u64>()).unwrap().1
        };
        let records = book.records();
        let space = &records.spaces[0].0;
        for (holder, _) in &records.holders {
            let found =
                [holder.at_peak(space), holder.at_refusal(&records.refusal.unwrap()), holder.held];
            assert_eq!(
                found,
                [first_highest(&past), at_refusal, held].map(|it| it[holder.stack as usize])
            );
        }
        for column in 0..=space.column as usize {
            let before =
                |column| past.partition_point(|it| it.0 >> space.column_shift < column as u64);
            let expected =
                first_highest(&past[before(column).saturating_sub(1)..before(column + 1)]);
            for band in &records.bands {
                assert_eq!(band.in_column(space, column), expected[band.stack as usize], "{seed}");
            }
        }
    }
}

#[test]
fn a_block_that_two_layers_report_is_the_higher_ones_with_the_lower_ones_time() {
    for header in [0, 128] {
        let mut book = MemoryBook::default();
        let timed = |end| CallTicks { end, length: 7 };
        book.allocate(request(MemoryLayer::Driver, "device", 50), 0x100, 1, at(1));
        book.allocate(request(MemoryLayer::Driver, "device", 1128), 0x1000, 2, timed(2));
        book.allocate(request(MemoryLayer::Framework, "Cuda", 1000), 0x1000 + header, 3, at(9000));
        book.free(MemoryLayer::Framework, 0x1000 + header, 9001);
        book.free(MemoryLayer::Driver, 0x1000, 9002);
        book.add_time_of_free(0x1000, 7);
        let records = book.records();
        let spaces =
            records.spaces.iter().map(|(it, _)| (it.peak.bytes, it.allocations, it.drawn_from));
        assert_eq!(Vec::from_iter(spaces), [(50, 1, 0), (1000, 1, 1)]);
        assert!(records.spaces[0].0.summits.iter().all(|it| it.bytes <= 50));
        let holders = records.holders.iter().map(|(it, _)| (it.count, it.ticks));
        assert_eq!(
            Vec::from_iter(holders),
            [(1, 0), (0, 0), (1, if header == 0 { 14 } else { 7 })]
        );
    }
}

#[test]
fn labels_without_end_share_a_holder_and_the_totals_stay_exact() {
    let mut book = MemoryBook::default();
    for step in 0..30_000u64 {
        let label = &step.to_le_bytes();
        book.allocate(
            MemoryRequest { label, ..request(MemoryLayer::Driver, "s", 2) },
            step,
            1,
            at(step),
        );
    }
    let records = book.records();
    assert_eq!(records.holders.len(), 20_001);
    assert_eq!(records.holders.iter().map(|(it, _)| it.held).sum::<u64>(), 60_000);
}

#[test]
fn a_refusal_is_made_good_by_a_request_for_somewhat_less_and_not_by_a_small_one() {
    let mut book = MemoryBook::default();
    book.refuse(request(MemoryLayer::Driver, "s", 1000), 1);
    let mut after = |bytes| {
        book.allocate(request(MemoryLayer::Driver, "s", bytes), bytes, 1, at(1));
        book.records().refusal.unwrap().was_made_good()
    };
    assert_eq!([after(8), after(900)], [false, true]);
}
