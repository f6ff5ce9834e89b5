//! The `SecurityManager`'s say in linking, on the JDKs that have one: it may bar a protection domain from a package.
//!
//! A class loader asks it too, but only the first time that it loads a class, and for whoever is on the stack then. So
//! the VM asks again for each domain that comes to name the class. As in HotSpot, what a domain has named once it may go
//! on naming, even if that was before there was a manager.

use crate::release::Release;
use crate::{ClassId, JavaResult, LoaderId, Object, Reference, Thread, known, vm};

/// `System.allowSecurityManager`, once it is settled that the run will have none.
const NEVER: i32 = 1;

known! {
    SYSTEM = "java/lang/System" {
        field ALLOWANCE: i32 = "allowSecurityManager";
        field MANAGER: Reference = "security";
    }
    CLASS_LOADER = "java/lang/ClassLoader" {
        method CHECK_PACKAGE_ACCESS = "checkPackageAccess" "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V";
    }
}

fn may_have_manager() -> bool {
    vm().release < Release::Jdk25 && ALLOWANCE.get_static() != NEVER
}

pub(super) fn has_manager() -> bool {
    may_have_manager() && MANAGER.get_static().is_some()
}

/// Throws unless code of `domain` may use `class`, which `loader` has found for it.
pub fn check(thread: &Thread, loader: LoaderId, domain: Option<&Object>, class: ClassId) -> JavaResult<()> {
    let (Some(loader_object), Some(domain)) = (loader.object(), domain) else { return Ok(()) };
    if !has_manager() {
        return Ok(());
    }
    let class = class.element_class();
    // The manager's own code has to be linked in order to answer.
    if class.is_primitive()
        || thread.is_asking_manager.get()
        || loader.approved.lock().contains(&(class, domain.unrooted()))
    {
        return Ok(());
    }
    thread.is_asking_manager.set(true);
    let answer = CHECK_PACKAGE_ACCESS.call(thread, &[loader_object.into(), class.mirror().into(), domain.into()]);
    thread.is_asking_manager.set(false);
    answer.map(drop)
}

/// [`check`] for a class that `user` names. The answer is remembered.
pub(super) fn check_for(thread: &Thread, user: ClassId, class: ClassId) -> JavaResult<()> {
    if !user.loader.is_boot() {
        check(thread, user.loader, known::CLASS_PROTECTION_DOMAIN.get(&user.mirror()).as_deref(), class)?;
        approve(user, class);
    }
    Ok(())
}

/// Remembers that the domain of `user` has been allowed `class`.
pub(super) fn approve(user: ClassId, class: ClassId) {
    // Only a class that lives as long as its loader keeps the domain's address from coming to mean another.
    if user.loader.is_boot() || user.is_hidden() || !may_have_manager() {
        return;
    }
    if let Some(domain) = known::CLASS_PROTECTION_DOMAIN.get(&user.mirror()) {
        let is_new = user.loader.approved.lock().insert((class.element_class(), domain.unrooted()));
        if is_new {
            domain.fix_address();
        }
    }
}
