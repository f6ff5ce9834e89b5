//! The shape of a graph's control flow: an order of its blocks, its loops, and how often each block runs.

use cranelift_entity::SecondaryMap;

use super::{BlockId, Effect, Graph, Op};

/// No loop is taken to run more often than this for each time that it is entered.
const MAX_TRIPS: f32 = 1000.0;

pub struct Order {
    /// The reachable blocks, each after its predecessors but for back edges.
    pub blocks: Vec<BlockId>,
    /// Inner loops come before those around them.
    pub loops: Vec<Loop>,
    /// Runs for each call of the method.
    pub frequency: SecondaryMap<BlockId, f32>,
    innermost: SecondaryMap<BlockId, Option<usize>>,
}

pub struct Loop {
    pub header: BlockId,
    /// In order, with those of inner loops.
    pub blocks: Vec<BlockId>,
    /// The set of the [locations](super::Location) that it may change.
    pub writes: u64,
    pub has_inner_loop: bool,
    pub has_call: bool,
    /// How often the header runs for each time that the loop is entered.
    pub trips: f32,
    parent: Option<usize>,
}

impl Order {
    pub fn new(graph: &Graph) -> Order {
        let mut order = Order {
            blocks: reverse_postorder(graph),
            loops: Vec::new(),
            frequency: SecondaryMap::new(),
            innermost: SecondaryMap::new(),
        };
        order.find_loops(graph);
        order.estimate_frequencies(graph);
        order
    }

    /// The innermost loop around `block`.
    pub fn loop_of(&self, block: BlockId) -> Option<&Loop> {
        self.innermost[block].map(|index| &self.loops[index])
    }

    pub fn loop_headed_by(&self, block: BlockId) -> Option<&Loop> {
        self.loop_of(block).filter(|found| found.header == block)
    }

    pub fn contains(&self, outer: &Loop, block: BlockId) -> bool {
        self.loops_around(block).any(|index| self.loops[index].header == outer.header)
    }

    fn loops_around(&self, block: BlockId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&index| self.loops[index].parent)
    }

    fn find_loops(&mut self, graph: &Graph) {
        for &header in self.blocks.iter().rev() {
            let back_edges = graph[header].predecessors.iter().skip(1);
            let mut pending: Vec<_> = back_edges.copied().filter(|&latch| graph.dominates(header, latch)).collect();
            if pending.is_empty() {
                continue;
            }
            let index = self.loops.len();
            self.loops.push(Loop {
                header,
                blocks: Vec::new(),
                writes: 0,
                has_inner_loop: false,
                has_call: false,
                trips: 1.0,
                parent: None,
            });
            self.innermost[header] = Some(index);
            while let Some(block) = pending.pop() {
                match self.loops_around(block).last() {
                    None => {
                        self.innermost[block] = Some(index);
                        pending.extend(&graph[block].predecessors);
                    }
                    Some(inner) if inner != index => {
                        self.loops[index].has_inner_loop = true;
                        self.loops[inner].parent = Some(index);
                        pending.push(graph[self.loops[inner].header].predecessors[0]);
                    }
                    Some(_) => {}
                }
            }
        }
        for &block in self.blocks.iter().filter(|&&block| self.innermost[block].is_some()) {
            let ops = || graph[block].nodes.iter().map(|&node| graph[node].op);
            let writes = ops().fold(0, |writes, op| match op.effect() {
                Effect::Writes(location) => writes | location.mask(),
                _ => writes,
            });
            let has_call = ops().any(|op| matches!(op, Op::Call(_) | Op::Helper(_)));
            let mut around = self.innermost[block];
            while let Some(found) = around.map(|index| &mut self.loops[index]) {
                found.blocks.push(block);
                found.writes |= writes;
                found.has_call |= has_call;
                around = found.parent;
            }
        }
    }

    fn estimate_frequencies(&mut self, graph: &Graph) {
        let mut frequency = SecondaryMap::new();
        for index in 0..self.loops.len() {
            self.propagate(graph, &self.loops[index].blocks, &mut frequency);
            let latches = &graph[self.loops[index].header].predecessors[1..];
            let repeats: f32 = latches.iter().map(|&latch| frequency[latch]).sum();
            self.loops[index].trips = 1.0 / (1.0 - repeats).max(1.0 / MAX_TRIPS);
        }
        self.propagate(graph, &self.blocks, &mut frequency);
        self.frequency = frequency;
    }

    /// Computes the frequencies of `blocks` for one run of the first.
    fn propagate(&self, graph: &Graph, blocks: &[BlockId], frequency: &mut SecondaryMap<BlockId, f32>) {
        frequency[blocks[0]] = 1.0;
        for &block in &blocks[1..] {
            let predecessors = &graph[block].predecessors;
            frequency[block] = match self.loop_headed_by(block) {
                Some(headed) => frequency[predecessors[0]] * headed.trips,
                None => predecessors.iter().map(|&before| frequency[before]).sum::<f32>() * graph[block].probability,
            };
        }
    }
}

fn reverse_postorder(graph: &Graph) -> Vec<BlockId> {
    let mut seen = SecondaryMap::<BlockId, bool>::new();
    let mut finished = Vec::with_capacity(graph.blocks.len());
    let mut stack = vec![(Graph::ENTRY, graph[Graph::ENTRY].successors.iter())];
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next_back() {
            Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                stack.push((next, graph[next].successors.iter()));
            }
            Some(_) => {}
            None => {
                finished.push(*block);
                stack.pop();
            }
        }
    }
    finished.reverse();
    finished
}
