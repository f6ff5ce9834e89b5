//! Thread groups.

use natives::jni::Handle;
use natives::threads::attaching::groups;
use runtime::release::Release;
use runtime::threads::{self, GROUP};
use runtime::{Object, Reference, Rooted, Thread, strings, vm};

use crate::entry::{Out, Text, give_objects, give_text, handle};
use crate::error::{Error, Result};

runtime::known! {
    THREAD_GROUP = "java/lang/ThreadGroup" {
        field PARENT: Reference = "parent";
        field NAME: Reference = "name";
        field MAX_PRIORITY: i32 = "maxPriority";
        field IS_DAEMON: bool = "daemon";
        field SUBGROUPS: Reference = "groups";
        method SUBGROUPS_AS_ARRAY = "subgroupsAsArray" "()[Ljava/lang/ThreadGroup;";
    }
}

/// A `jvmtiThreadGroupInfo`.
#[repr(C)]
pub(crate) struct GroupInfo {
    parent: Handle,
    name: Text,
    max_priority: i32,
    is_daemon: bool,
}

fn checked(group: Reference) -> Result<Rooted> {
    group.filter(|group| THREAD_GROUP.has_instance(group)).ok_or(Error::InvalidThreadGroup)
}

fn subgroups(thread: &Thread, group: &Object) -> Result<Vec<Rooted>> {
    let array: Reference = match vm().release {
        Release::Jdk17 => SUBGROUPS.get(group),
        Release::Jdk21 | Release::Jdk25 => SUBGROUPS_AS_ARRAY.call(thread, &[group.into()])?.get(),
    };
    Ok(array.iter().flat_map(|array| array.elements::<Reference>()).flatten().collect())
}

in_vm! {
    fn get_top_thread_groups(_, thread, count: Out<i32>, list: Out<*mut Handle>) {
        give_objects(thread, count, list, [groups().system.root()])
    }

    fn get_thread_group_info(_, thread, group: Reference, result: Out<GroupInfo>) {
        let group = checked(group)?;
        let name = NAME.get(&group).map(|name| give_text(strings::to_java_string(&name).as_bytes()));
        result.set(GroupInfo {
            parent: handle(thread, PARENT.get(&group)),
            name: name.transpose()?.unwrap_or_default(),
            max_priority: MAX_PRIORITY.get(&group),
            is_daemon: IS_DAEMON.get(&group),
        })
    }

    fn get_thread_group_children(
        _,
        thread,
        group: Reference,
        thread_count: Out<i32>,
        thread_list: Out<*mut Handle>,
        group_count: Out<i32>,
        group_list: Out<*mut Handle>,
    ) {
        let group = checked(group)?;
        give_objects(thread, group_count, group_list, subgroups(thread, &group)?)?;
        let members = threads::all().into_iter().filter(|member| GROUP.get(member).as_ref() == Some(&group));
        give_objects(thread, thread_count, thread_list, members)
    }
}
