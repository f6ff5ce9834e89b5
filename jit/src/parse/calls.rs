//! Calls: finding which method a call runs, from types, constants, the class hierarchy and the profile.
//!
//! The first of these that applies is used. A guess is always tested on the receiver itself, so a class that is loaded
//! later fails a guard, and no code has to be patched.
//!
//! | what is known | what is emitted |
//! | --- | --- |
//! | the receiver's exact class, or that the method is final | the method |
//! | no loaded class overrides it, or extends the receiver's | a guard that this is still so, and the method |
//! | the profile's usual classes | a test for each with its method, and a guard or the next row for the rest |
//! | the classes that earlier code has sampled at the call | a test for each with its method, and the next row for the rest |
//! | nothing | a call through the vtable, or through the interface's table |

use runtime::linking::{self, Adapter, Call};
use runtime::{Body, Class, ClassId, Kind, MethodId, known};

use super::Parser;
use crate::emit::Condition;
use crate::graph::{Known, NodeId, Note, Nulls, Op, Reason, Type};
use crate::history::SampledCall;

/// A receiver class gets a test of its own if it has this share of the calls that remain.
const WORTH_A_TEST: f32 = 0.3;
const MOST_SAMPLED_TESTS: usize = 3;

/// A receiver class that deserves a test.
struct LikelyReceiver {
    class: ClassId,
    method: MethodId,
    /// Of the calls that reach the test.
    share: f32,
}

/// What the profile of a call says to test for.
#[derive(Default)]
struct Prediction {
    receivers: Vec<LikelyReceiver>,
    /// Whether no other class has been met, so that the last test can be a guard.
    is_complete: bool,
}

/// A call that selects its method by its receiver.
#[derive(Clone, Copy)]
struct Dispatch<'a> {
    method: MethodId,
    /// An interface that the receiver must be checked to implement.
    required: Option<ClassId>,
    arguments: &'a [NodeId],
}

/// The functions here give the call's result, which is dead for `void`, or `None` if it never returns.
impl Parser<'_> {
    pub(super) fn parse_call(&mut self, call: Call, has_receiver: bool) -> Option<()> {
        let (method, appendix) = match call {
            Call::Static(method)
            | Call::Direct(method)
            | Call::FromInterface(method)
            | Call::Virtual(method)
            | Call::Interface { method, .. } => (method, None),
            Call::Linked { target, appendix } => (target, appendix),
        };
        let mut arguments = self.pop_many(method.argument_kinds().len() - usize::from(appendix.is_some()));
        arguments.extend(appendix.map(|appendix| self.unrooted_constant(appendix)));
        self.scope.awaits_result = method.result != Kind::Void;
        if has_receiver {
            self.check_not_null(arguments[0]);
        }
        let dispatch = |required| Dispatch { method, required, arguments: &arguments };
        let result = match call {
            Call::Static(_) => {
                self.initialize(method.class);
                self.call_exactly(method, &arguments, 1.0)
            }
            Call::Direct(_) | Call::Linked { .. } => self.call_exactly(method, &arguments, 1.0),
            Call::FromInterface(_) => {
                let implements = self.out.instance_of(arguments[0], self.scope.method.class, Nulls::Absent);
                self.guard(implements, Reason::Exception);
                self.call_exactly(method, &arguments, 1.0)
            }
            Call::Virtual(_) => self.dispatch(dispatch(None)),
            Call::Interface { required, .. } => self.dispatch(dispatch(Some(required))),
        }?;
        if method.result != Kind::Void {
            self.push(result);
        }
        Some(())
    }

    /// `share` is the part of the instruction's runs that come here.
    fn call_exactly(&mut self, method: MethodId, arguments: &[NodeId], share: f32) -> Option<NodeId> {
        if !self.out.is_reachable() {
            return None;
        }
        if let Body::Adapter(adapter) = method.body()
            && let Some(target) = self.adapted_method(adapter, method, arguments)
        {
            return self.call_adapted(adapter, target, &arguments[..target.argument_kinds().len()]);
        }
        let result = match self.intrinsic(method, arguments) {
            Some(result) => {
                self.note(Note::Intrinsic(method));
                result
            }
            None => match self.source_to_inline(method, arguments, share) {
                Ok(source) => self.inline(method, source, arguments, share)?,
                Err(reason) => {
                    self.note(Note::Called(method, reason));
                    let id = self.load_adapted(method, arguments).unwrap_or_else(|| self.out.id(method.bits()));
                    self.call(method, id, arguments)
                }
            },
        };
        if self.out.is_reachable() { Some(result) } else { None }
    }

    /// Calls the method whose id is `selected`, and whose descriptor is that of `method`.
    fn call(&mut self, method: MethodId, selected: NodeId, arguments: &[NodeId]) -> NodeId {
        let inputs: Vec<NodeId> = [selected].iter().chain(arguments).copied().collect();
        let result = self.call_method(method, &inputs);
        let declared = method.signature().result().map_or(Known::ANY, |declared| self.declared(method.class, declared));
        // An adapter passes on whatever its target returns, and `int` is all that it promises of that.
        self.out.graph[result].known = Known::of_kind(method.result).and(declared);
        if method.result == Kind::Void { self.out.dead() } else { result }
    }

    /// The method to which an adapter passes the call, if the argument that names it is constant.
    fn adapted_method(&self, adapter: Adapter, method: MethodId, arguments: &[NodeId]) -> Option<MethodId> {
        let member = match adapter {
            Adapter::InvokeBasic => {
                let handle =
                    self.out.graph.object(arguments[0]).filter(|&handle| known::METHOD_HANDLE.has_instance(handle))?;
                known::LAMBDA_FORM_ENTRY.get(&*known::METHOD_HANDLE_FORM.get(handle)?)?
            }
            _ => self.out.graph.object(*arguments.last()?)?.root(),
        };
        let target = linking::member_name_target(&member)?;
        let types = target.argument_kinds().iter().map(|&kind| Type::of(kind));
        let agree =
            types.len() <= arguments.len() && types.zip(arguments).all(|(ty, &argument)| ty == self.out.ty(argument));
        let result_fits = method.result == Kind::Void || target.result.widened() == method.result;
        if agree && result_fits { Some(target) } else { None }
    }

    /// Reads the id of the method to which an adapter passes the call, unless a receiver selects it. Calling that with
    /// all of the adapter's arguments is harmless, since it ignores the last.
    fn load_adapted(&mut self, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        // The compiler loads no class, and may come to such a call before any handle has been made.
        known::LAMBDA_FORM.if_loaded().and(known::MEMBER_NAME.if_loaded())?;
        let (start, path) = match method.body() {
            Body::Adapter(Adapter::InvokeBasic) => {
                (arguments[0], vec![known::METHOD_HANDLE_FORM.id(), known::LAMBDA_FORM_ENTRY.id()])
            }
            Body::Adapter(Adapter::LinkToStatic) => (*arguments.last()?, Vec::new()),
            Body::Adapter(Adapter::LinkToSpecial) => {
                self.check_not_null(arguments[0]);
                (*arguments.last()?, Vec::new())
            }
            _ => return None,
        };
        let mut value = start;
        for field in path.into_iter().chain([known::MEMBER_NAME_TARGET.id()]) {
            self.check_not_null(value);
            value = self.get_field(value, field);
        }
        Some(value)
    }

    fn call_adapted(&mut self, adapter: Adapter, method: MethodId, arguments: &[NodeId]) -> Option<NodeId> {
        // A handle may outlive the form that it has now, and the code must outlive neither.
        method.class.pin();
        if matches!(adapter, Adapter::InvokeBasic | Adapter::LinkToStatic) {
            return self.call_exactly(method, arguments, 1.0);
        }
        self.check_not_null(arguments[0]);
        if !method.class.is_interface() {
            self.out.learn(arguments[0], Known::instance(method.class));
        }
        match adapter {
            Adapter::LinkToSpecial => self.call_exactly(method, arguments, 1.0),
            _ => self.dispatch(Dispatch {
                method,
                required: Some(method.class).filter(|class| class.is_interface()),
                arguments,
            }),
        }
    }

    /// What the call runs for a receiver of just this class, unless it fails.
    fn select(&self, call: Dispatch, class: ClassId) -> Option<MethodId> {
        if !class.is_subtype_of(call.required.unwrap_or(call.method.class)) {
            return None;
        }
        linking::select(self.thread, class, call.method).ok()
    }

    fn dispatch(&mut self, call: Dispatch) -> Option<NodeId> {
        let receiver = call.arguments[0];
        let known = self.out.known(call.arguments[0]);
        // All arrays have the same methods.
        if let Some(class) = known.class
            && (known.exact || class.is_array())
            && let Some(method) = self.select(call, class)
        {
            return self.call_exactly(method, call.arguments, 1.0);
        }
        let declared = match known.class {
            Some(class) if !class.is_interface() && class.is_subtype_of(call.method.class) => class,
            _ => call.method.class,
        };
        if !declared.is_interface()
            && let Some(method) = self.select(call, declared)
        {
            if method.is_statically_bound() && !method.class.is_interface() {
                return self.call_exactly(method, call.arguments, 1.0);
            }
            let is_leaf = declared.is_instantiable() && !declared.has_subclass();
            if (is_leaf || !method.is_overridden())
                && self.may_assume(Reason::Overridden)
                && self.would_inline(method, call.arguments, 1.0)
            {
                // Knowing the class serves every call on this receiver.
                let holds = if is_leaf {
                    self.out.has_class(receiver, declared)
                } else {
                    !Condition::from(self.out.pure(Op::Overridden(method), Type::Int, &[receiver]))
                };
                self.guard(holds, Reason::Overridden);
                self.out.learn(receiver, Known::instance(declared));
                return self.call_exactly(method, call.arguments, 1.0);
            }
        }
        self.dispatch_by_profile(call)
    }

    /// Those of the classes that have been `met` which this receiver may have, the commonest first.
    fn possible_receivers(&self, call: Dispatch, met: &[(ClassId, u32)]) -> Vec<(ClassId, u32)> {
        let bound = self.out.known(call.arguments[0]).class;
        let mut possible = met.to_vec();
        possible.retain(|&(class, count)| count > 0 && bound.is_none_or(|bound| class.is_subtype_of(bound)));
        possible.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        possible
    }

    /// The profile holds only a few classes for each call, and so limits the number of tests.
    fn predict_receivers(&mut self, call: Dispatch) -> Prediction {
        let Some(profile) = self.site_profile().cloned() else { return Prediction::default() };
        // The profile is shared with the method's other callers, and with what an adapter at this site has met.
        let met = self.possible_receivers(call, &profile.classes);
        let mut remaining = met.iter().map(|&(_, count)| count as f32).sum::<f32>() + profile.other_classes as f32;
        let total = remaining;
        let mut likely = Vec::new();
        for &(class, count) in &met {
            let Some(method) = self.select(call, class) else { break };
            let count = count as f32;
            // A test costs about as much as a virtual call, and less than a search for an interface.
            let pays = self.would_inline(method, call.arguments, count / total)
                || call.method.class.is_interface() && profile.other_classes == 0;
            if count < WORTH_A_TEST * remaining || !pays {
                break;
            }
            likely.push(LikelyReceiver { class, method, share: count / remaining });
            remaining -= count;
        }
        let is_complete = !likely.is_empty() && likely.len() == met.len() && profile.other_classes == 0;
        Prediction { receivers: likely, is_complete: is_complete && self.may_assume(Reason::Class) }
    }

    /// Adds the classes that earlier code has met here.
    fn add_sampled_receivers(&mut self, call: Dispatch, likely: &mut Vec<LikelyReceiver>) {
        let Some(SampledCall { count, receivers }) = self.busy_call() else { return };
        let met = self.possible_receivers(call, &receivers);
        // One more, for the classes that no sample has caught.
        let mut remaining = count as f32 + 1.0;
        let mut sampled = Vec::new();
        for (class, count) in met.into_iter().take(MOST_SAMPLED_TESTS) {
            let share = count as f32 / remaining;
            let Some(method) = self.select(call, class) else { break };
            if share < WORTH_A_TEST || !self.would_inline(method, call.arguments, share) {
                break;
            }
            sampled.push(LikelyReceiver { class, method, share });
            remaining -= count as f32;
        }
        // What the earlier code inlined was never sampled, and may be as common as ever.
        likely.retain(|it| sampled.iter().all(|other| other.class != it.class));
        for receiver in likely.iter_mut().filter(|_| !sampled.is_empty()) {
            receiver.share = receiver.share.min(0.6);
        }
        likely.append(&mut sampled);
    }

    fn dispatch_by_profile(&mut self, call: Dispatch) -> Option<NodeId> {
        let Prediction { mut receivers, is_complete } = self.predict_receivers(call);
        if !is_complete {
            self.add_sampled_receivers(call, &mut receivers);
        }
        let mut arrivals = Vec::new();
        let mut remaining = 1.0;
        for (place, &LikelyReceiver { class, method, share }) in receivers.iter().enumerate() {
            let is_it = self.out.has_class(call.arguments[0], class);
            let share = share.min(0.999);
            let mut otherwise = None;
            if is_complete && place + 1 == receivers.len() {
                self.guard(is_it, Reason::Class);
            } else {
                let [hit, miss] = self.branch(is_it, share);
                self.enter(hit);
                otherwise = Some(miss);
            }
            if let Some(result) = self.call_exactly(method, call.arguments, remaining * share) {
                arrivals.extend(self.leave(vec![result]));
            }
            remaining *= 1.0 - share;
            if let Some(miss) = otherwise {
                self.enter(miss);
            }
        }
        if self.out.is_reachable() {
            let result = self.call_through_table(call);
            arrivals.extend(self.leave(vec![result]));
        }
        self.join(arrivals).map(|values| values[0])
    }

    fn call_through_table(&mut self, Dispatch { method, required, arguments }: Dispatch) -> NodeId {
        let is_searched = method.class.is_interface() && method.slot().is_some();
        if let Some(required) = required.filter(|&required| !is_searched || required != method.class) {
            let implements = self.out.instance_of(arguments[0], required, Nulls::Absent);
            self.guard(implements, Reason::Exception);
        }
        let class = self.out.class_of(arguments[0]);
        let selected = match method.slot() {
            None => return self.call_exactly(method, arguments, 1.0).unwrap_or_else(|| self.out.dead()),
            Some(_) if is_searched => {
                let selected = self.out.pure(Op::SelectMethod(method), Type::Int, &[class]);
                let fails = self.out.is_zero(selected);
                self.guard(!fails, Reason::Exception);
                selected
            }
            Some(slot) => self.out.pure(Op::Record(Class::VTABLE_OFFSET as u32 + slot * 4), Type::Int, &[class]),
        };
        self.note(Note::Called(method, "the receiver's class selects the method"));
        if super::intrinsics::has_body(method) {
            self.wanted_natives.push(method);
        }
        self.call(method, selected, arguments)
    }
}
