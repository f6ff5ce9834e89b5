//! Each diagnostic command, with its help.

use super::Form::{Optional, Required, Setting, Switch};
use super::Impact::{Changing, Low, Pausing};
use super::{Command, Parameter, agents, classes, heap, help, machine, native_memory};
use crate::threads::dump;

macro_rules! commands {
    ($($name:literal, $impact:ident, $effect:literal { $($form:ident $parameter:literal $purpose:literal),* } => $run:expr;)*) => {
        pub(super) static COMMANDS: &[Command] = &[$(Command {
            name: $name,
            effect: $effect,
            impact: $impact,
            parameters: &[$(Parameter { name: $parameter, form: $form, effect: $purpose }),*],
            run: $run,
        }),*];
    };
}

commands! {
    "Compiler.codecache", Low, "Tells how much has been compiled, and how full the code cache is." {} => classes::code_cache;
    "Compiler.codelist", Low, "Lists the compiled code that is in use." {} => classes::code_list;
    "Compiler.explain", Low, "Tells what the compiler inlines and allocates in a compiled method, and why." {
        Required "method" "A part of its name, such as Shop.total."
    } => classes::explain;

    "GC.class_histogram", Pausing, "Counts the objects by class." {
        Switch "-all" "Count dead ones too, and do not collect first.",
        Setting "-parallel" "Accepted; one thread counts."
    } => |thread, given| Ok(heap::histogram(thread, !given.is_on("-all")));
    "GC.finalizer_info", Low, "Counts the objects that await their finalizers, by class." {} => heap::finalizer_info;
    "GC.heap_dump", Changing, "Writes the heap to a file, in HPROF." {
        Required "filename" "In it, %p is the process's id.",
        Switch "-all" "Write dead objects too, and do not collect first.",
        Setting "-gz" "Compress it, at a level from 1 to 9.",
        Switch "-overwrite" "Replace a file that is there.",
        Setting "-parallel" "Accepted; one thread writes."
    } => heap::dump_as_told;
    "GC.heap_info", Low, "Tells the sizes of the heap's pools." {} => |_, _| Ok(heap::summary());
    "GC.run", Pausing, "Collects all of the heap." {} => heap::collect;
    "GC.run_finalization", Changing, "Runs the finalizers that are due." {} => heap::run_finalization;

    "JVMTI.agent_load", Changing, "Loads an agent." {
        Required "library" "The path of its library or its jar.",
        Optional "value" "Its options."
    } => agents::load_as_told;
    "JVMTI.data_dump", Changing, "Asks the agents to write what they have." {} => |thread, _| agents::request_data_dump(thread);

    "ManagementAgent.start", Changing, "Starts the JMX agent, for remote clients." {
        Setting "jmxremote." "Each property of com.sun.management.jmxremote, as in jmxremote.port=7091.",
        Setting "jdp." "Each property of com.sun.management.jdp.",
        Setting "config.file" "A file of such properties."
    } => agents::start_remote;
    "ManagementAgent.start_local", Changing, "Starts it for clients on this machine." {}
        => |thread, _| agents::manage(thread, "startLocalManagementAgent", "()V", None);
    "ManagementAgent.status", Low, "Tells whether it runs, and how." {}
        => |thread, _| agents::manage(thread, "getManagementAgentStatus", "()Ljava/lang/String;", None);
    "ManagementAgent.stop", Changing, "Stops it for remote clients." {}
        => |thread, _| agents::manage(thread, "stopRemoteManagementAgent", "()V", None);

    "System.trim_native_heap", Changing, "Gives the C library's free memory back to the system." {} => machine::trim;

    "Thread.dump_to_file", Changing, "Writes the stacks of all threads, virtual ones too. It needs JDK 21." {
        Required "filepath" "The file.",
        Setting "-format" "plain or json.",
        Switch "-overwrite" "Replace a file that is there."
    } => machine::dump_threads_to_file;
    "Thread.print", Pausing, "Prints the stacks of the platform threads, their locks, and any deadlock." {
        Switch "-l" "List the locks of java.util.concurrent that each holds too.",
        Switch "-e" "Accepted; there is no more to tell."
    } => |thread, given| Ok(dump::text(thread, given.is_on("-l")));

    "VM.classloader_stats", Low, "Tells how many classes each loader has, and their memory." {} => classes::loader_table;
    "VM.classloaders", Low, "Prints the loaders as a tree." {
        Switch "show-classes" "List the classes of each too."
    } => classes::loader_tree;
    "VM.command_line", Low, "Prints how the VM was launched." {} => |_, _| Ok(machine::command_line());
    "VM.dynlibs", Low, "Prints the process's mappings." {} => machine::mappings;
    "VM.flags", Low, "Prints the flags that have been set." {
        Switch "-all" "Print the others too."
    } => machine::flags;
    "VM.info", Low, "Prints the version, the launch, the flags, the heap and the code cache." {} => machine::info;
    "VM.log", Changing, "Lists or changes what is logged, as -Xlog does." {
        Setting "what" "Tags and levels, such as gc*=debug.",
        Setting "output" "stdout, stderr or a file.",
        Setting "decorators" "What precedes a line, such as time,level.",
        Setting "output_options" "filecount and filesize.",
        Switch "list" "List what can be logged, and what is.",
        Switch "rotate" "Start each file afresh.",
        Switch "disable" "Log nothing."
    } => machine::configure_log;
    "VM.memory_map", Pausing, "Tells where the process's memory is, as --stats does at its end." {}
        => |thread, _| Ok(inspect::memory_map(thread));
    "VM.native_memory", Pausing, "Tells what is resident, by area, or how that has changed." {
        Optional "mode" "summary, baseline or summary.diff."
    } => native_memory::report;
    "VM.set_flag", Changing, "Changes a flag that is manageable." {
        Required "name" "The flag.",
        Required "value" "Its new value."
    } => machine::set_flag;
    "VM.start_java_debugging", Changing, "Has a JDWP agent that was given onjcmd=y start to listen." {} => agents::start_debugging;
    "VM.system_properties", Low, "Prints the system properties." {}
        => |thread, _| machine::serialized(thread, &machine::SYSTEM_PROPERTIES);
    "VM.uptime", Low, "Tells for how long the VM has run." {
        Switch "-date" "Print the time too."
    } => machine::uptime;
    "VM.version", Low, "Prints the versions of Cortado and the JDK." {} => |_, _| Ok(machine::version());

    "help", Low, "Lists the commands, or tells of one." {
        Optional "command" "Its name.",
        Switch "-all" "Say what each does."
    } => help;
}
