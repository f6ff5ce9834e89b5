//! The blocks and large objects of a heap, as an [image](crate::image) has them.

use std::ops::Range;

use super::{Amount, Block, Space};

pub(crate) struct Layout {
    blocks: Vec<Block>,
    large: Vec<Range<usize>>,
    kept: Amount,
}

impl Layout {
    fn extents(&self) -> impl Iterator<Item = Range<usize>> {
        self.blocks.iter().map(|block| block.addresses()).chain(self.large.iter().cloned())
    }

    pub(crate) fn end(&self) -> usize {
        self.extents().map(|extent| extent.end).max().expect("a heap that is saved has objects")
    }
}

impl Space {
    pub(crate) fn layout(&self) -> Layout {
        let large = self.large.iter().map(|(&start, &end)| start..end).collect();
        Layout { blocks: self.blocks.iter().collect(), large, kept: self.kept }
    }

    /// The blocks' free cells are not lent until a full collection has come, since each page that is written is copied.
    pub(crate) fn adopt(&mut self, layout: &Layout) {
        for extent in layout.extents() {
            self.pages.take_exactly(extent);
        }
        for &block in &layout.blocks {
            self.blocks.add(block);
        }
        self.large.extend(layout.large.iter().map(|object| (object.start, object.end)));
        self.kept = layout.kept;
    }
}
