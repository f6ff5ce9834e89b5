//! The least that a single-threaded user of the heap must do.

use gc::{Collection, CollectionKind, Config, Heap, OutOfMemory, Ref, Tlab};

use crate::objects::{Layout, Shape};

pub struct Mutator {
    pub heap: Heap,
    tlab: Tlab,
    pub roots: Vec<Ref>,
    /// The collections that allocation has caused.
    pub collections: Vec<CollectionKind>,
}

impl Mutator {
    pub fn new(config: Config) -> Mutator {
        Mutator { heap: Heap::new(config).unwrap(), tlab: Tlab::new(), roots: Vec::new(), collections: Vec::new() }
    }

    pub fn allocate(&mut self, shape: Shape) -> Result<Ref, OutOfMemory> {
        let Mutator { heap, tlab, roots, collections } = self;
        let object = heap.allocate(tlab, shape.bytes()).or_else(|_| {
            heap.allocate_in_pause(shape.bytes(), |kind| collections.push(collect(heap, tlab, roots, kind).kind))
        })?;
        shape.initialise(object, 0xab);
        Ok(object)
    }

    pub fn allocate_root(&mut self, shape: Shape) -> Result<Ref, OutOfMemory> {
        self.allocate(shape).inspect(|&object| self.roots.push(object))
    }

    pub fn collect(&mut self, kind: CollectionKind) -> Collection<'_> {
        collect(&self.heap, &mut self.tlab, &self.roots, kind)
    }
}

fn collect<'a>(heap: &'a Heap, tlab: &mut Tlab, roots: &[Ref], kind: CollectionKind) -> Collection<'a> {
    heap.retire(tlab);
    // SAFETY: this is the only thread and the only buffer. Tests that break other rules turn verification on.
    unsafe { heap.collect(kind, &Layout, |marker| roots.iter().for_each(|&root| marker.keep(root))) }
}
