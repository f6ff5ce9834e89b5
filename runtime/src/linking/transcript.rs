//! Verifying a class file again without reading its code.
//!
//! The verifier's verdict depends on the file, and on the answers to its questions about other classes. A *transcript* lists
//! those of a verification that has succeeded. If each question gets the same answer now, the verifier would say the same.
//! They are asked in their first order, and only while the answers agree, so the same classes are loaded at the same moments.

use std::cell::RefCell;

use classfile::verify::Hierarchy;
use classfile::{JavaStr, JavaString, NameAndType};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

/// A class is numbered by its first appearance in an answer. So numbers that agree also say which classes are the same.
type Number = usize;

/// A question, and then its answer.
#[derive(Serialize, Deserialize)]
enum Exchange<'a> {
    Load(&'a [u8], Number),
    Name(Number, &'a [u8]),
    Superclass(Number, Option<Number>),
    IsInterface(Number, bool),
    IsProtected(Number, &'a [u8], &'a [u8], Option<bool>),
    SharesLoader(Number, bool),
    IsVerifyingHiddenClass(bool),
}

/// A hierarchy that takes down all that it is asked.
pub(super) struct Recorder<H: Hierarchy> {
    hierarchy: H,
    classes: RefCell<IndexSet<H::Class, FxBuildHasher>>,
    transcript: RefCell<Vec<u8>>,
    /// The exchanges in the transcript.
    seen: RefCell<FxHashSet<Vec<u8>>>,
}

impl<H: Hierarchy> Recorder<H> {
    pub(super) fn new(hierarchy: H) -> Recorder<H> {
        Recorder { hierarchy, classes: RefCell::default(), transcript: RefCell::default(), seen: RefCell::default() }
    }

    pub(super) fn into_transcript(self) -> Vec<u8> {
        self.transcript.into_inner()
    }

    fn number(&self, class: &H::Class) -> Number {
        self.classes.borrow_mut().insert_full(class.clone()).0
    }

    fn take_down(&self, exchange: Exchange) {
        let (mut transcript, mut seen) = (self.transcript.borrow_mut(), self.seen.borrow_mut());
        let start = transcript.len();
        *transcript = postcard::to_extend(&exchange, std::mem::take(&mut *transcript)).expect("a vector has room");
        if seen.contains(&transcript[start..]) {
            transcript.truncate(start);
        } else {
            seen.insert(transcript[start..].to_vec());
        }
    }
}

impl<H: Hierarchy> Hierarchy for Recorder<H> {
    type Class = H::Class;
    type Error = H::Error;

    fn load(&mut self, name: JavaStr) -> Result<H::Class, H::Error> {
        let class = self.hierarchy.load(name)?;
        self.take_down(Exchange::Load(name.as_bytes(), self.number(&class)));
        Ok(class)
    }

    fn name(&self, class: &H::Class) -> JavaString {
        let name = self.hierarchy.name(class);
        self.take_down(Exchange::Name(self.number(class), name.as_bytes()));
        name
    }

    fn superclass(&self, class: &H::Class) -> Option<H::Class> {
        let parent = self.hierarchy.superclass(class);
        self.take_down(Exchange::Superclass(self.number(class), parent.as_ref().map(|parent| self.number(parent))));
        parent
    }

    fn is_interface(&self, class: &H::Class) -> bool {
        let answer = self.hierarchy.is_interface(class);
        self.take_down(Exchange::IsInterface(self.number(class), answer));
        answer
    }

    fn is_protected(&self, class: &H::Class, member: NameAndType) -> Option<bool> {
        let answer = self.hierarchy.is_protected(class, member);
        let (name, descriptor) = (member.name.as_bytes(), member.descriptor.as_bytes());
        self.take_down(Exchange::IsProtected(self.number(class), name, descriptor, answer));
        answer
    }

    fn shares_loader(&self, class: &H::Class) -> bool {
        let answer = self.hierarchy.shares_loader(class);
        self.take_down(Exchange::SharesLoader(self.number(class), answer));
        answer
    }

    fn is_verifying_hidden_class(&self) -> bool {
        let answer = self.hierarchy.is_verifying_hidden_class();
        self.take_down(Exchange::IsVerifyingHiddenClass(answer));
        answer
    }
}

/// Whether `hierarchy` gives all the answers of a transcript. A class that cannot be loaded ends it, as it would a verification.
pub(super) fn agrees<H: Hierarchy>(hierarchy: &mut H, mut transcript: &[u8]) -> Result<bool, H::Error> {
    let mut classes = IndexSet::<H::Class, FxBuildHasher>::default();
    while !transcript.is_empty() {
        let Ok((exchange, rest)) = postcard::take_from_bytes(transcript) else { return Ok(false) };
        transcript = rest;
        let is_same = match exchange {
            Exchange::Load(name, number) => classes.insert_full(hierarchy.load(JavaStr::new(name))?).0 == number,
            Exchange::Name(class, name) => hierarchy.name(&classes[class]).as_bytes() == name,
            Exchange::Superclass(class, parent) => {
                hierarchy.superclass(&classes[class]).map(|parent| classes.insert_full(parent).0) == parent
            }
            Exchange::IsInterface(class, answer) => hierarchy.is_interface(&classes[class]) == answer,
            Exchange::IsProtected(class, name, descriptor, answer) => {
                let member = NameAndType { name: JavaStr::new(name), descriptor: JavaStr::new(descriptor) };
                hierarchy.is_protected(&classes[class], member) == answer
            }
            Exchange::SharesLoader(class, answer) => hierarchy.shares_loader(&classes[class]) == answer,
            Exchange::IsVerifyingHiddenClass(answer) => hierarchy.is_verifying_hidden_class() == answer,
        };
        if !is_same {
            return Ok(false);
        }
    }
    Ok(true)
}
