//! Reads, checks, verifies, builds and writes Java class files of versions 45 to 69.
//!
//! It needs no VM and no JDK, has no `unsafe`, and answers any input with a value or an error.
//!
//! | to | start at |
//! | --- | --- |
//! | read a class | [`ClassFile::parse`], then [`attribute`] and [`bytecode`] |
//! | make or change one | [`build::ClassBuilder`], with attributes from the [`model`] |
//! | instrument its methods, or rename what it names | [`build::Transform`], [`build::Renames`] |
//! | read or write a generic signature | [`signature`] |
//! | find out whether a VM would take it | [`ClassFile::check_format`], [`verify::verify`] |
//!
//! # Write
//!
//! The builder interns constants, resolves labels, widens jumps, and computes `max_stack`,
//! `max_locals` and the `StackMapTable`.
//!
//! ```
//! use classfile::build::ClassBuilder;
//! use classfile::bytecode::{Condition, IfOperands, Instruction::*};
//! use classfile::{Kind, MethodFlags, Version};
//!
//! let mut class = ClassBuilder::new(Version { major: 61, minor: 0 }, "Numbers");
//! class.add_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "abs", "(I)I").set_code(|code| {
//!     let (x, positive) = (Load { kind: Kind::Int, slot: 0 }, code.label());
//!     code.emit(x).emit(x).branch(Condition::Ge, IfOperands::IntAndZero, positive);
//!     code.emit(Negate(Kind::Int));
//!     code.bind(positive).emit(Return(Some(Kind::Int)));
//! });
//! let bytes = class.finish()?;
//! assert!(bytes.starts_with(&[0xCA, 0xFE, 0xBA, 0xBE]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Read
//!
//! Parsing only finds where things are. Constants, attributes and instructions borrow from the
//! input and are decoded when asked for, so each accessor can fail on a damaged file.
//!
//! ```
//! use classfile::ClassFile;
//! use classfile::bytecode::Instruction;
//! # let bytes = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/hello.expr"));
//!
//! let class = ClassFile::parse(&bytes)?; // The bytes of Hello.class.
//! assert_eq!(class.name()?, "Hello");
//!
//! let mut calls = Vec::new();
//! for method in class.methods() {
//!     let Some(code) = method.code()? else { continue };
//!     for next in code.bytecode.instructions() {
//!         if let (offset, Instruction::Invoke { index, .. }) = next? {
//!             let callee = class.pool().member_ref(index)?;
//!             calls.push(format!("{}@{offset} calls {}.{}", method.name()?, callee.class, callee.name));
//!         }
//!     }
//! }
//! assert_eq!(calls, ["main@5 calls java/io/PrintStream.println"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Transform
//!
//! What is not edited is written back byte for byte. Rewritten code is seen one instruction at a
//! time; its jumps, handlers, line numbers and frames are put right afterwards. A [`build::Transform`] also
//! has hooks at a method's start and at each exit.
//!
//! ```
//! use classfile::ClassFile;
//! use classfile::build::ClassBuilder;
//! use classfile::bytecode::Instruction;
//! # let bytes = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/hello.expr"));
//!
//! let class = ClassFile::parse(&bytes)?;
//! assert_eq!(ClassBuilder::edit(&class).finish()?, bytes);
//!
//! let mut loud = ClassBuilder::edit(&class);
//! loud.method(0).unwrap().rewrite_code(|code, instruction| {
//!     match instruction {
//!         Instruction::LoadConstant(index) if let Ok(text) = class.pool().string(index) => {
//!             code.string(text.to_str().to_uppercase())
//!         }
//!         _ => code.emit(instruction),
//!     };
//! });
//! assert!(loud.finish()?.windows(5).any(|text| text == b"HELLO"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Verify
//!
//! The verifier learns of other classes through a [`verify::Hierarchy`]. A [`verify::ClassPath`]
//! makes one from any function that finds class files. With the feature `library`, a
//! `library::Library` is one over jars, folders and a JDK.
//!
//! ```
//! use classfile::ClassFile;
//! use classfile::build::ClassBuilder;
//! use classfile::verify::{ClassPath, SlotType, method_types, verify};
//! # let bytes = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/hello.expr"));
//!
//! # let mut object = ClassBuilder::new(classfile::Version { major: 61, minor: 0 }, "java/lang/Object").finish()?;
//! # let end = object.len() - 8;
//! # object[end - 2..end].fill(0);
//! # let read_class = |name: &str| (name == "java/lang/Object").then(|| object.clone());
//! let mut class_path = ClassPath::new(|name| read_class(name));
//! let class = ClassFile::parse(&bytes)?;
//! verify(&class, &mut class_path)?;
//!
//! // The type of each slot before each instruction.
//! let types = method_types(&class, 0, &mut class_path)?.unwrap();
//! assert_eq!(types.at(5).unwrap().stack().last(), Some(&SlotType::Reference("java/lang/String".into())));
//!
//! // An error says where, and what was expected and found.
//! let mut broken = ClassBuilder::edit(&class);
//! broken.method(0).unwrap().set_descriptor("([Ljava/lang/String;)I");
//! let error = verify(&ClassFile::parse(&broken.finish()?)?, &mut class_path).unwrap_err();
//! assert_eq!(
//!     error.to_string(),
//!     "Hello.main([Ljava/lang/String;)I at offset 8 (return): Method expects a return value: expected int, found void",
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `examples` folder has whole programs: `dependencies` lists what a jar needs, `timer` instruments
//! one, `shade` moves its packages, `rename_method` edits a class, and `generate` makes one that a VM runs.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod attribute;
pub mod build;
pub mod bytecode;
mod class;
mod descriptor;
mod error;
mod flags;
mod format;
pub mod hexdump;
pub mod javap;
#[cfg(feature = "library")]
pub mod library;
pub mod model;
mod parse;
mod pool;
mod release;
pub mod signature;
mod string;
mod table;
pub mod verify;

pub use class::{ClassFile, Field, Member, Method, Version};
pub use descriptor::{FieldType, Kind, MethodDescriptor, Parameters, Primitive};
pub use error::{Error, ErrorKind, Result};
pub use flags::{ClassFlags, FieldFlags, MethodFlags};
pub use pool::{Constant, ConstantPool, DynamicRef, HandleKind, MemberKind, MemberRef, MethodHandle, NameAndType};
pub use string::{JavaStr, JavaString};
pub use table::Table;
