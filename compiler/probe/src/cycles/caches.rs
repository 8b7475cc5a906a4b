//! One core's caches, TLBs and prefetcher. All times are in slots.

use sysyc_codegen::Core;

const TLB_WAYS: u32 = 4;
/// A miss that the prefetcher hides, or one in the micro-TLB, still costs this many cycles.
const HIDDEN_MISS_CYCLES: u32 = 3;
const MICRO_TLB_MISS_CYCLES: u32 = 2;
/// The prefetcher watches this many runs of misses, and drops a stream after this many misses elsewhere.
const WATCHED_RUNS: usize = 8;
const STREAM_PATIENCE: u64 = 16;

/// Set-associative, with a power of two of sets. A tag of zero is an empty way.
struct Cache {
    tags: Vec<u64>,
    set_mask: u64,
    ways: usize,
    random: u32,
}

impl Cache {
    fn new(entries: u32, ways: u32) -> Self {
        let sets = (entries / ways.max(1)).max(1);
        Self { tags: vec![0; (sets * ways) as usize], set_mask: u64::from(sets) - 1, ways: ways as usize, random: 0 }
    }

    fn set(&mut self, tag: u64) -> &mut [u64] {
        &mut self.tags[(tag & self.set_mask) as usize * self.ways..][..self.ways]
    }

    /// A miss replaces the least recently used way. One without ways never misses.
    fn hits_in_order_of_use(&mut self, tag: u64) -> bool {
        let mut moved = tag;
        for way in self.set(tag) {
            moved = std::mem::replace(way, moved);
            if moved == tag {
                return true;
            }
        }
        self.ways == 0
    }

    /// A miss takes an empty way, or else a random one, as both cores' data caches do.
    fn hits(&mut self, tag: u64) -> bool {
        if self.set(tag).contains(&tag) {
            return true;
        }
        self.random = self.random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let victim = (self.random >> 24) as usize % self.ways;
        let set = self.set(tag);
        set[set.iter().position(|&way| way == 0).unwrap_or(victim)] = tag;
        false
    }
}

#[derive(Clone, Copy, Default)]
struct Run {
    line: i64,
    stride: i64,
    /// While the prefetcher follows it, the number of misses when it last went on.
    followed_at: Option<u64>,
}

/// A line on its way in.
#[derive(Clone, Copy, Default)]
struct Fill {
    line: u64,
    done: u64,
}

pub struct Caches<'a> {
    core: &'a Core,
    line_bits: u32,
    instructions: Cache,
    first: Cache,
    second: Cache,
    micro_tlb: Cache,
    tlb: Cache,
    runs: [Run; WATCHED_RUNS],
    oldest_run: usize,
    fills: Vec<Fill>,
    memory_free: u64,
    /// In the first level.
    pub misses: u64,
}

impl<'a> Caches<'a> {
    pub fn new(core: &'a Core) -> Self {
        let cache = |bytes, ways| Cache::new(bytes / core.line_bytes, ways);
        Self {
            core,
            line_bits: core.line_bytes.ilog2(),
            instructions: cache(core.l1i_bytes, core.l1i_ways),
            first: cache(core.l1_bytes, core.l1_ways),
            second: cache(core.l2_bytes, core.l2_ways),
            micro_tlb: Cache::new(core.micro_tlb_pages, core.micro_tlb_pages),
            tlb: Cache::new(core.tlb_pages, TLB_WAYS),
            runs: Default::default(),
            oldest_run: 0,
            fills: vec![Fill::default(); core.misses_in_flight as usize],
            memory_free: 0,
            misses: 0,
        }
    }

    fn slots(&self, cycles: u32) -> u64 {
        u64::from(cycles * self.core.issue_width)
    }

    pub fn fetch_delay(&mut self, address: u64) -> u64 {
        if self.instructions.hits_in_order_of_use(address >> self.line_bits) {
            0
        } else {
            self.slots(self.core.l2_cost)
        }
    }

    pub fn translation_delay(&mut self, address: u64) -> u64 {
        if self.micro_tlb.hits_in_order_of_use(address >> self.core.page_bytes.ilog2()) {
            0
        } else {
            self.slots(MICRO_TLB_MISS_CYCLES)
        }
    }

    pub fn hits(&mut self, address: u64) -> bool {
        let hits = self.first.hits(address >> self.line_bits);
        self.misses += u64::from(!hits);
        hits
    }

    /// How long a miss holds up a core that waits for it.
    pub fn stall(&mut self, address: u64, now: u64, is_store: bool) -> u64 {
        // Stores wait in a buffer, so several of their misses overlap.
        let overlap = if is_store { self.core.misses_in_flight } else { 1 };
        let overlap = if self.is_streamed((address >> self.line_bits) as i64, is_store) { u32::MAX } else { overlap };
        self.miss_delay(address, now, overlap)
    }

    /// The latency is shared among `overlap` misses; the memory's bandwidth is not.
    fn miss_delay(&mut self, address: u64, now: u64, overlap: u32) -> u64 {
        let walk = if self.tlb.hits_in_order_of_use(address >> self.core.page_bytes.ilog2()) {
            0
        } else {
            self.core.tlb_miss_cost
        };
        let latency = |cycles: u32| walk + HIDDEN_MISS_CYCLES.max(cycles / overlap);
        if self.second.hits(address >> self.line_bits) {
            return self.slots(latency(self.core.l2_cost));
        }
        let start = now.max(self.memory_free);
        self.memory_free = start + self.slots(self.core.line_cost);
        start - now + self.slots(latency(self.core.memory_cost))
    }

    /// Whether a miss continues a run with a steady, short stride that the core sees coming.
    fn is_streamed(&mut self, line: i64, is_store: bool) -> bool {
        let reach = 1..=i64::from(self.core.prefetch_stride_lines);
        let Some(found) = self.runs.iter().position(|run| reach.contains(&(line - run.line).abs())) else {
            self.runs[self.oldest_run] = Run { line, stride: 0, ..self.runs[self.oldest_run] };
            self.oldest_run = (self.oldest_run + 1) % WATCHED_RUNS;
            return false;
        };
        let misses = self.misses;
        let is_followed = |run: &Run| run.followed_at.is_some_and(|then| misses - then <= STREAM_PATIENCE);
        let has_room = self.runs.iter().filter(|run| is_followed(run)).count() < self.core.prefetched_streams as usize;
        let run = &mut self.runs[found];
        let is_steady = line - run.line == run.stride;
        (run.line, run.stride) = (line, line - run.line);
        if is_steady && !is_store && (has_room || is_followed(run)) {
            run.followed_at = Some(misses);
            return true;
        }
        is_steady && is_store
    }

    /// Fetches a line in the background. Gives the time at which a fill buffer is free for that.
    pub fn start_fill(&mut self, address: u64, now: u64) -> u64 {
        let first_free = (0..self.fills.len()).min_by_key(|&index| self.fills[index].done).unwrap_or(0);
        let start = now.max(self.fills[first_free].done);
        self.fills[first_free] =
            Fill { line: address >> self.line_bits, done: start + self.miss_delay(address, start, 1) };
        start
    }

    /// How long until the line of `address` is there, if it is on its way.
    pub fn fill_delay(&self, address: u64, now: u64) -> u64 {
        let fill = self.fills.iter().find(|fill| fill.done > now && fill.line == address >> self.line_bits);
        fill.map_or(0, |fill| fill.done - now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefetcher_hides_a_short_stride_but_not_a_long_one() {
        let core = sysyc_codegen::Target::AArch64.core();
        let time = |stride: u64| {
            let mut caches = Caches::new(core);
            let addresses = (1..=1000).map(|step| step * stride);
            addresses.fold(
                0,
                |now, address| if caches.hits(address) { now } else { now + caches.stall(address, now, false) },
            )
        };
        assert!(3 * time(64) < time(640));
    }
}
