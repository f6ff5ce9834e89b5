//! The assembler's buffer: its sections, the labels in them, and the jumps that lead to those.
//!
//! A jump to a label that has no place yet leaves a gap, which is filled in once the sections have been joined.

use super::Condition;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);

/// They follow one another in this order, so that what is rare stays out of the way of what is not.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Section {
    #[default]
    Main,
    Rare,
    Data,
}

#[derive(Clone, Copy)]
struct Spot {
    section: Section,
    offset: usize,
}

/// So many `bytes` for the distance to `target`: from their own end, or else from `origin`.
struct Gap {
    spot: Spot,
    bytes: usize,
    target: Label,
    origin: Option<Label>,
}

#[derive(Default)]
pub struct Assembler {
    /// Where instructions go.
    pub section: Section,
    /// Whether instructions on floating-point registers get a VEX prefix. Without one, they are slow while a register has
    /// more than 16 bytes in use.
    pub uses_vex: bool,
    sections: [Vec<u8>; 3],
    alignments: [usize; 3],
    labels: Vec<Option<Spot>>,
    gaps: Vec<Gap>,
}

pub struct Assembled {
    pub bytes: Vec<u8>,
    starts: [usize; 3],
    labels: Vec<Option<Spot>>,
}

impl Assembled {
    pub fn offset_of(&self, label: Label) -> usize {
        let spot = self.labels[label.0 as usize].expect("the label has been placed");
        self.starts[spot.section as usize] + spot.offset
    }
}

const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
const SHORT_JUMP: u8 = 0xeb;
const SHORT_JUMP_IF: u8 = 0x70;

impl Assembler {
    pub fn byte(&mut self, byte: u8) {
        self.sections[self.section as usize].push(byte);
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.sections[self.section as usize].extend_from_slice(bytes);
    }

    fn spot(&self) -> Spot {
        Spot { section: self.section, offset: self.sections[self.section as usize].len() }
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.spot());
    }

    pub fn here(&mut self) -> Label {
        let label = self.new_label();
        self.place(label);
        label
    }

    /// Pads with instructions that do nothing.
    pub fn align(&mut self, alignment: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        let strictest = &mut self.alignments[self.section as usize];
        *strictest = alignment.max(*strictest);
        let end = self.spot().offset.next_multiple_of(alignment);
        while self.spot().offset < end {
            self.bytes(NOPS[(end - self.spot().offset).min(NOPS.len()) - 1]);
        }
    }

    fn leave_gap(&mut self, bytes: usize, target: Label, origin: Option<Label>) {
        self.gaps.push(Gap { spot: self.spot(), bytes, target, origin });
        self.bytes(&[0; 4][..bytes]);
    }

    pub(super) fn distance_to(&mut self, target: Label) {
        self.leave_gap(4, target, None);
    }

    /// An entry of the table of jumps that starts at `table`.
    pub fn table_entry(&mut self, table: Label, target: Label) {
        self.leave_gap(4, target, Some(table));
    }

    fn is_just_behind(&self, target: Label) -> bool {
        let here = self.spot();
        self.labels[target.0 as usize]
            .is_some_and(|spot| spot.section == here.section && here.offset - spot.offset < 126)
    }

    pub fn jump(&mut self, target: Label) {
        let is_short = self.is_just_behind(target);
        self.byte(if is_short { SHORT_JUMP } else { JUMP });
        self.leave_gap(if is_short { 1 } else { 4 }, target, None);
    }

    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        if self.is_just_behind(target) {
            return self.skip_if(condition, target);
        }
        self.bytes(&[0x0f, 0x80 + condition.0]);
        self.distance_to(target);
    }

    /// A jump over at most 127 bytes.
    pub fn skip_if(&mut self, condition: Condition, target: Label) {
        self.byte(SHORT_JUMP_IF + condition.0);
        self.leave_gap(1, target, None);
    }

    pub fn call(&mut self, target: Label) {
        self.byte(CALL);
        self.distance_to(target);
    }

    /// A call or a jump whose distance is left zero, for whoever knows where the code will lie. Gives its end.
    pub fn go_outside(&mut self, is_call: bool) -> Label {
        self.bytes(&[if is_call { CALL } else { JUMP }, 0, 0, 0, 0]);
        self.here()
    }

    pub fn finish(self) -> Assembled {
        const BREAKPOINT: u8 = 0xcc;
        let mut done = Assembled { bytes: Vec::new(), starts: [0; 3], labels: self.labels };
        for (number, section) in self.sections.iter().enumerate() {
            done.starts[number] = done.bytes.len().next_multiple_of(self.alignments[number].max(1));
            done.bytes.resize(done.starts[number], BREAKPOINT);
            done.bytes.extend(section);
        }
        for Gap { spot, bytes, target, origin } in self.gaps {
            let start = done.starts[spot.section as usize] + spot.offset;
            let origin = origin.map_or(start + bytes, |origin| done.offset_of(origin));
            let distance = done.offset_of(target).wrapping_sub(origin) as i32;
            assert!(bytes == 4 || i8::try_from(distance).is_ok(), "a short jump goes {distance} bytes");
            done.bytes[start..start + bytes].copy_from_slice(&distance.to_le_bytes()[..bytes]);
        }
        done
    }
}
