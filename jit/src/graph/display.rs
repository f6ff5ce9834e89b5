//! A graph as text, for `-XX:PrintGraph` and for tests. Blocks and values are numbered in the order shown.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::SecondaryMap;

use super::{BlockId, Graph, NodeId, Op, Order, SiteId, Type};

struct Printer<'a> {
    graph: &'a Graph,
    values: SecondaryMap<NodeId, usize>,
    with_states: bool,
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (line, _) in self.lines(f.alternate()) {
            writeln!(f, "{line}")?;
        }
        Ok(())
    }
}

impl Graph {
    /// A line for each block's name and each node, with its site. Those `with_states` also have the sites in words.
    pub fn lines(&self, with_states: bool) -> Vec<(String, Option<SiteId>)> {
        let order = Order::new(self);
        let mut printer = Printer { graph: self, values: SecondaryMap::new(), with_states };
        let nodes = |block: BlockId| self[block].phis.iter().chain(&self[block].nodes).copied();
        let values = order.blocks.iter().flat_map(|&block| nodes(block)).filter(|&node| self[node].ty != Type::Void);
        for (number, node) in values.enumerate() {
            printer.values[node] = number;
        }
        let mut numbers = SecondaryMap::<BlockId, usize>::new();
        for (number, &block) in order.blocks.iter().enumerate() {
            numbers[block] = number;
        }
        let mut lines = Vec::new();
        for &block in &order.blocks {
            lines.push((format!("b{}:", numbers[block]), None));
            for node in nodes(block) {
                lines.push((fmt::from_fn(|f| printer.node(f, node)).to_string(), self[node].site));
            }
            let (exit, _) = lines.last_mut().expect("a block has an exit");
            exit.extend(self[block].successors.iter().map(|&successor| format!(" b{}", numbers[successor])));
        }
        lines
    }
}

impl Printer<'_> {
    fn node(&self, f: &mut Formatter<'_>, id: NodeId) -> fmt::Result {
        let node = &self.graph[id];
        write!(f, "  ")?;
        if node.ty != Type::Void {
            write!(f, "v{} = ", self.values[id])?;
        }
        match node.op {
            Op::Binary(op) => write!(f, "{op:?}"),
            Op::Unary(op) => write!(f, "{op:?}"),
            Op::Compare(relation) => write!(f, "{relation:?}"),
            Op::Load(access) => write!(f, "Load({:?}+{})", access.kind, access.offset),
            Op::Store(access) => write!(f, "Store({:?}+{})", access.kind, access.offset),
            Op::Vector(op, lanes) => write!(f, "{op:?}({} {:?}s)", lanes.count, lanes.kind),
            Op::AfterCall { if_thrown, .. } => write!(f, "AfterCall({if_thrown:?})"),
            op => write!(f, "{op:?}"),
        }?;
        for &input in &node.inputs {
            self.value(f, input)?;
        }
        if let Some(place) = self.graph.frame_places.get(&id) {
            write!(f, " in the frame at {}", place.offset)?;
        }
        if !self.with_states {
            return Ok(());
        }
        if let Some(state) = node.state {
            write!(f, " [{state}")?;
            for &value in &self.graph[state].values {
                self.value(f, value)?;
            }
            write!(f, "]")?;
        }
        if let Some(site) = node.site
            && node.op.deoptimizes()
            && node.op != Op::Branch
        {
            write!(f, " in {} at {}", self.graph[site].method, self.graph[site].pc)?;
        }
        Ok(())
    }

    fn value(&self, f: &mut Formatter<'_>, id: NodeId) -> fmt::Result {
        match (self.graph[id].op, self.graph[id].ty) {
            (Op::Const(_), Type::Void) => write!(f, " _"),
            (Op::Const(0), Type::Ref) => write!(f, " null"),
            (Op::Const(bits), Type::Ref) => write!(f, " @{bits:x}"),
            (Op::Const(bits), Type::Float) => write!(f, " {:?}f", f32::from_bits(bits as u32)),
            (Op::Const(bits), Type::Double) => write!(f, " {:?}", f64::from_bits(bits as u64)),
            (Op::Const(bits), _) => write!(f, " {bits}"),
            (Op::VirtualRef(number), _) => write!(f, " #{number}"),
            (Op::Virtual { number, class, .. }, _) => write!(f, " #{number}={class}"),
            _ => write!(f, " v{}", self.values[id]),
        }
    }
}
