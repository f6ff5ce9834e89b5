//! The structures of JVMS §4 as tables, under the names that it gives to their fields.

use Field::{Flags, Index, Number, OptionalIndex};
use Item::{Attributes, List, Row, Special, Under};

use super::{Dump, Walk};
use crate::javap::flags::{self, Words};
use crate::javap::target_name;

/// A value of fixed size, with its name.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// A number of this many bytes.
    Number(usize, &'static str),
    Flags(&'static str, Words),
    /// The index of a constant, and the kinds that it may be of.
    Index(&'static str, &'static str),
    /// The same, or 0.
    OptionalIndex(&'static str, &'static str),
}

impl Field {
    pub fn width(self) -> usize {
        if let Number(width, _) = self { width } else { 2 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Number(_, name) | Flags(name, _) | Index(name, _) | OptionalIndex(name, _) => name,
        }
    }
}

pub(super) enum Item {
    Field(Field),
    /// Fields that share a line.
    Row(&'static [Field]),
    /// A count of this many bytes, its name, and the layout of each thing it counts.
    List(usize, &'static str, &'static [Item]),
    /// Items that are indented under the one before.
    Under(&'static [Item]),
    Attributes(Known),
    /// What a table cannot describe.
    Special(fn(&mut Dump<'_, '_>) -> Walk),
}

/// The name of an attribute, or the meaning of a tag, and what follows it.
pub(super) type Variant = (&'static str, &'static [Item]);

/// The attributes that are defined in one place. Any other is shown as plain bytes.
pub(super) type Known = &'static [&'static [Variant]];

pub(super) const LOADABLE: &str = "Integer, Float, Long, Double, Class, String, MethodHandle, MethodType or Dynamic";

const fn short(name: &'static str) -> Field {
    Number(2, name)
}

const fn index(name: &'static str, kinds: &'static str) -> Item {
    Item::Field(Index(name, kinds))
}

const NAME: Field = Index("name", "Utf8");
const DESCRIPTOR: Field = Index("descriptor", "Utf8");
const SIGNATURE: Field = Index("signature", "Utf8");
const CLASSES: &[Item] = &[index("class", "Class")];

pub(super) const CLASS: &[Item] = &[
    Item::Field(Flags("access_flags", flags::CLASS)),
    index("this_class", "Class"),
    Item::Field(OptionalIndex("super_class", "Class")),
    List(2, "interfaces_count", CLASSES),
    List(2, "fields_count", FIELD),
    List(2, "methods_count", METHOD),
    Attributes(&[OF_CLASSES, OF_MODULES, MARKERS, OF_DECLARATIONS, OF_TYPE_USES]),
];

const FIELD: &[Item] = &[
    Item::Field(Flags("field access_flags", flags::FIELD)),
    Under(&[
        Item::Field(NAME),
        Item::Field(DESCRIPTOR),
        Attributes(&[OF_FIELDS, MARKERS, OF_DECLARATIONS, OF_TYPE_USES]),
    ]),
];

const METHOD: &[Item] = &[
    Item::Field(Flags("method access_flags", flags::METHOD)),
    Under(&[
        Item::Field(NAME),
        Item::Field(DESCRIPTOR),
        Attributes(&[OF_METHODS, MARKERS, OF_DECLARATIONS, OF_TYPE_USES]),
    ]),
];

const MARKERS: &[Variant] = &[("Synthetic", &[]), ("Deprecated", &[])];

const OF_DECLARATIONS: &[Variant] = &[
    ("Signature", &[Item::Field(SIGNATURE)]),
    ("RuntimeVisibleAnnotations", ANNOTATIONS),
    ("RuntimeInvisibleAnnotations", ANNOTATIONS),
];

const OF_TYPE_USES: &[Variant] =
    &[("RuntimeVisibleTypeAnnotations", TYPE_ANNOTATIONS), ("RuntimeInvisibleTypeAnnotations", TYPE_ANNOTATIONS)];

const OF_FIELDS: &[Variant] = &[("ConstantValue", &[index("constantvalue", "Integer, Float, Long, Double or String")])];

const OF_METHODS: &[Variant] = &[
    ("Code", CODE),
    ("Exceptions", &[List(2, "number_of_exceptions", CLASSES)]),
    ("MethodParameters", &[List(1, "parameters_count", &[Row(PARAMETER)])]),
    ("AnnotationDefault", &[ELEMENT_VALUE]),
    ("RuntimeVisibleParameterAnnotations", &[List(1, "num_parameters", ANNOTATIONS)]),
    ("RuntimeInvisibleParameterAnnotations", &[List(1, "num_parameters", ANNOTATIONS)]),
];

const PARAMETER: &[Field] = &[OptionalIndex("name", "Utf8"), Flags("access_flags", flags::PARAMETER)];

const CODE: &[Item] = &[
    Item::Field(short("max_stack")),
    Item::Field(short("max_locals")),
    Special(|dump| dump.code()),
    List(2, "exception_table_length", &[Row(HANDLER)]),
    Attributes(&[OF_CODE, OF_TYPE_USES]),
];

const HANDLER: &[Field] = &[START, short("end_pc"), short("handler_pc"), OptionalIndex("catch_type", "Class")];

const START: Field = short("start_pc");
const LENGTH: Field = short("length");
const SLOT: Field = short("index");

const OF_CODE: &[Variant] = &[
    ("LineNumberTable", &[List(2, "line_number_table_length", &[Row(&[START, short("line_number")])])]),
    (
        "LocalVariableTable",
        &[List(2, "table_length", &[Row(&[START, LENGTH]), Under(&[Row(&[NAME, DESCRIPTOR, SLOT])])])],
    ),
    (
        "LocalVariableTypeTable",
        &[List(2, "table_length", &[Row(&[START, LENGTH]), Under(&[Row(&[NAME, SIGNATURE, SLOT])])])],
    ),
    ("StackMapTable", &[List(2, "number_of_entries", &[Special(|dump| dump.frame())])]),
];

pub(super) const VERIFICATION_TYPE: Item =
    Special(|dump| dump.tagged("a verification type, from 0 to 8", verification_type));

pub(super) const FULL_FRAME: &[Item] =
    &[List(2, "number_of_locals", &[VERIFICATION_TYPE]), List(2, "number_of_stack_items", &[VERIFICATION_TYPE])];

fn verification_type(tag: u8) -> Option<Variant> {
    const TYPES: [Variant; 9] = [
        ("top", &[]),
        ("int", &[]),
        ("float", &[]),
        ("double", &[]),
        ("long", &[]),
        ("null", &[]),
        ("uninitialized this", &[]),
        ("object", CLASSES),
        ("uninitialized", &[Item::Field(short("offset"))]),
    ];
    TYPES.get(usize::from(tag)).copied()
}

const OF_CLASSES: &[Variant] = &[
    ("SourceFile", &[index("sourcefile", "Utf8")]),
    ("SourceDebugExtension", &[Special(|dump| dump.text("debug_extension"))]),
    ("InnerClasses", &[List(2, "number_of_classes", INNER_CLASS)]),
    ("EnclosingMethod", &[index("class", "Class"), Item::Field(OptionalIndex("method", "NameAndType"))]),
    ("BootstrapMethods", &[List(2, "num_bootstrap_methods", BOOTSTRAP_METHOD)]),
    ("NestHost", &[index("host_class", "Class")]),
    ("NestMembers", &[List(2, "number_of_classes", CLASSES)]),
    ("PermittedSubclasses", &[List(2, "number_of_classes", CLASSES)]),
    ("Record", &[List(2, "components_count", COMPONENT)]),
];

const INNER_CLASS: &[Item] = &[
    index("inner_class", "Class"),
    Under(&[
        Item::Field(OptionalIndex("outer_class", "Class")),
        Item::Field(OptionalIndex("inner_name", "Utf8")),
        Item::Field(Flags("inner_class_access_flags", flags::INNER_CLASS)),
    ]),
];

const BOOTSTRAP_METHOD: &[Item] = &[
    index("bootstrap_method", "MethodHandle"),
    Under(&[List(2, "num_bootstrap_arguments", &[index("argument", LOADABLE)])]),
];

const COMPONENT: &[Item] = &[Row(&[NAME, DESCRIPTOR]), Under(&[Attributes(&[OF_DECLARATIONS, OF_TYPE_USES])])];

const OF_MODULES: &[Variant] = &[
    ("Module", MODULE),
    ("ModulePackages", &[List(2, "package_count", &[index("package", "Package")])]),
    ("ModuleMainClass", &[index("main_class", "Class")]),
];

const MODULE_NAME: Field = Index("module", "Module");
const VERSION: Field = OptionalIndex("version", "Utf8");

const MODULE: &[Item] = &[
    Row(&[MODULE_NAME, Flags("flags", flags::MODULE), VERSION]),
    List(2, "requires_count", &[Row(&[MODULE_NAME, Flags("flags", flags::REQUIRES), VERSION])]),
    List(2, "exports_count", PACKAGE_ACCESS),
    List(2, "opens_count", PACKAGE_ACCESS),
    List(2, "uses_count", CLASSES),
    List(2, "provides_count", &[index("service", "Class"), Under(&[List(2, "with_count", CLASSES)])]),
];

const PACKAGE_ACCESS: &[Item] = &[
    Row(&[Index("package", "Package"), Flags("flags", flags::PACKAGE)]),
    Under(&[List(2, "to_count", &[Item::Field(MODULE_NAME)])]),
];

const ANNOTATIONS: &[Item] = &[List(2, "num_annotations", ANNOTATION)];

const ANNOTATION: &[Item] = &[index("type", "Utf8"), ELEMENTS];

const ELEMENTS: Item = Under(&[List(2, "num_element_value_pairs", &[index("element_name", "Utf8"), ELEMENT_VALUE])]);

const ELEMENT_VALUE: Item = Special(|dump| dump.element_value());

pub(super) fn element_value(tag: u8) -> Option<Variant> {
    const INTEGER: &[Item] = &[index("const_value", "Integer")];
    const VALUES: [(u8, Variant); 13] = [
        (b'B', ("byte", INTEGER)),
        (b'C', ("char", INTEGER)),
        (b'I', ("int", INTEGER)),
        (b'S', ("short", INTEGER)),
        (b'Z', ("boolean", INTEGER)),
        (b'D', ("double", &[index("const_value", "Double")])),
        (b'F', ("float", &[index("const_value", "Float")])),
        (b'J', ("long", &[index("const_value", "Long")])),
        (b's', ("string", &[index("const_value", "Utf8")])),
        (b'e', ("enum", &[index("type_name", "Utf8"), index("const_name", "Utf8")])),
        (b'c', ("class", &[index("class_info", "Utf8")])),
        (b'@', ("annotation", ANNOTATION)),
        (b'[', ("array", &[List(2, "num_values", &[ELEMENT_VALUE])])),
    ];
    VALUES.iter().find(|(letter, _)| *letter == tag).map(|&(_, variant)| variant)
}

const TYPE_ANNOTATIONS: &[Item] = &[List(
    2,
    "num_annotations",
    &[
        Special(|dump| dump.tagged("a type annotation's target", target)),
        Under(&[List(1, "path_length", &[Row(&[Number(1, "type_path_kind"), TYPE_ARGUMENT])])]),
        Under(ANNOTATION),
    ],
)];

const TYPE_ARGUMENT: Field = Number(1, "type_argument_index");

fn target(target_type: u8) -> Option<Variant> {
    const TYPE_PARAMETER: Field = Number(1, "type_parameter_index");
    const OFFSET: Field = Number(2, "offset");
    let items: &[Item] = match target_type {
        0x00 | 0x01 => &[Item::Field(TYPE_PARAMETER)],
        0x10 => &[Item::Field(Number(2, "supertype_index"))],
        0x11 | 0x12 => &[Row(&[TYPE_PARAMETER, Number(1, "bound_index")])],
        0x13..=0x15 => &[],
        0x16 => &[Item::Field(Number(1, "formal_parameter_index"))],
        0x17 => &[Item::Field(Number(2, "throws_type_index"))],
        0x40 | 0x41 => &[List(2, "table_length", &[Row(&[START, LENGTH, SLOT])])],
        0x42 => &[Item::Field(Number(2, "exception_table_index"))],
        0x43..=0x46 => &[Item::Field(OFFSET)],
        0x47..=0x4B => &[Row(&[OFFSET, TYPE_ARGUMENT])],
        _ => return None,
    };
    Some((target_name(target_type), items))
}
