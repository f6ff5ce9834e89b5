//! Noting what each part of the machine code is for, so that it can be listed.

use super::Writer;
use crate::graph::SiteId;
use crate::machine::Stretch;
use crate::x86_64::{Assembled, Label, Section};

/// Where a [`Stretch`] starts. It ends at the next mark, or at the next [`Mark::End`].
pub(super) enum Mark {
    Start { site: Option<SiteId>, title: Option<&'static str> },
    End,
}

impl Writer<'_> {
    pub(super) fn mark(&mut self, title: Option<&'static str>) {
        self.add_mark(Mark::Start { site: self.site, title });
    }

    pub(super) fn add_mark(&mut self, mark: Mark) {
        if let Some(marks) = &mut self.marks {
            marks.push((self.out.section, self.out.here(), mark));
        }
    }
}

pub(super) fn stretches(mut marks: Vec<(Section, Label, Mark)>, done: &Assembled) -> Vec<Stretch> {
    // The end of one section has the offset of the start of the next.
    marks.sort_by_key(|&(section, label, _)| (done.offset_of(label), section as u8));
    let mut stretches = Vec::new();
    for ((_, start, mark), (_, end, _)) in marks.iter().zip(marks.iter().skip(1)) {
        if let &Mark::Start { site, title } = mark {
            stretches.push(Stretch { offsets: done.offset_of(*start)..done.offset_of(*end), site, title });
        }
    }
    stretches
}
