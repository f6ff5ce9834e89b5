//! The attributes that are not in the JVMS, but that the JDK's tools write and `javap` knows.

use nom::Parser;
use nom::multi::length_data;

use super::{Printer, flags};
use crate::Table;
use crate::attribute::{Attribute, VerificationType};
use crate::parse::{self, Parsed, counted, u2, u4};

const RESOLUTION: flags::Words = &[
    (1, "DO_NOT_RESOLVE_BY_DEFAULT"),
    (2, "WARN_DEPRECATED"),
    (4, "WARN_DEPRECATED_FOR_REMOVAL"),
    (8, "WARN_INCUBATING"),
];

const CHARACTER_RANGE: flags::Words = &[
    (0x001, "statement"),
    (0x002, "block"),
    (0x004, "assignment"),
    (0x008, "flow-controller"),
    (0x010, "flow-target"),
    (0x020, "invoke"),
    (0x040, "create"),
    (0x080, "branch-true"),
    (0x100, "branch-false"),
];

type Types<'a> = Table<'a, VerificationType>;

impl<'a> Printer<'a> {
    pub(super) fn vendor_attribute(&mut self, name: &str, attribute: Attribute<'a>) {
        let bytes = attribute.bytes();
        let index = u2("a constant pool index");
        match name {
            "ModuleTarget" => self.decoded(attribute, index(bytes), |p, platform| {
                put!(p, "{name}:\n");
                p.indented(|p| {
                    put!(p, "target_platform: ");
                    p.reference(platform);
                });
            }),
            "ModuleResolution" => self.decoded(attribute, u2("flags")(bytes), |p, bits| {
                p.section(name, [bits], |p, bits| {
                    put!(p, "{bits:x}");
                    comment!(p, "{}", flags::each(bits, RESOLUTION, " ", ""));
                });
            }),
            "ModuleHashes" => {
                let hashes = counted("the number of hashes", (index, length_data(u2("a hash's length"))));
                self.decoded(attribute, (index, hashes).parse(bytes), |p, hashes| {
                    p.section(name, [hashes], Self::module_hashes);
                });
            }
            "CharacterRangeTable" => {
                let pc = u2("an offset in the code");
                let position = u4("a position in the source");
                let ranges = counted("the number of ranges", ((pc, pc), (position, position), u2("flags")))(bytes);
                self.decoded(attribute, ranges, |p, ranges| p.section(name, ranges, Self::character_range));
            }
            "StackMap" => {
                let frame = (u2("a frame's offset"), Types::parse, Types::parse);
                self.decoded(attribute, counted("the number of frames", frame)(bytes), Self::cldc_stack_map);
            }
            "SourceID" | "CompilationID" => {
                self.decoded(attribute, index(bytes), |p, text| put!(p, "{}", p.constants.operand(text)));
            }
            _ => self.opaque(attribute, "unknown attribute"),
        }
    }

    /// Anyone may use these names for something else, so contents that do not parse are no fault.
    fn decoded<T>(&mut self, attribute: Attribute<'a>, parsed: Parsed<'a, T>, print: impl FnOnce(&mut Self, T)) {
        match parse::finish(self.class.bytes(), parsed) {
            Ok(contents) => print(self, contents),
            Err(error) => self.opaque(attribute, &error.kind().to_string()),
        }
    }

    fn module_hashes(&mut self, (algorithm, hashes): (u16, Vec<(u16, &[u8])>)) {
        put!(self, "algorithm: ");
        self.reference(algorithm);
        put!(self, "{}", hashes.len());
        comment!(self, "hashes");
        for (module, hash) in hashes {
            put!(self, "#{module}");
            comment!(self, "{}", self.constants.raw(self.constants.pool.module_name(module)));
            put!(self, "hash_length: {}\nhash: [", hash.len());
            for byte in hash {
                put!(self, "{byte:02x}");
            }
            put!(self, "]\n");
        }
    }

    fn character_range(&mut self, ((start, end), (first, last), bits): ((u16, u16), (u32, u32), u16)) {
        let place = |position: u32| format!("{:4}:{:02}", position.cast_signed() >> 10, position & 0x3FF);
        put!(self, "    {start:2}, {end:2}, {first:6x}, {last:6x}, {bits:4x}");
        let kinds = flags::each(bits, CHARACTER_RANGE, ", ", "");
        comment!(self, "{start:2}, {end:2}, {}, {}{kinds}", place(first), place(last));
    }

    fn cldc_stack_map(&mut self, frames: Vec<(u16, Types<'a>, Types<'a>)>) {
        put!(self, "StackMap: number_of_entries = {}\n", frames.len());
        self.rows(frames, |p, (offset, locals, stack)| {
            put!(p, "frame_type = 255 offset = {offset}\n");
            p.frame_types("locals", locals);
            p.frame_types("stack", stack);
        });
    }
}
