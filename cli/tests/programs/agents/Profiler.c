// The native side of Profiler.java.
#include <jvmti.h>
#include <stdatomic.h>
#include <string.h>

static jvmtiEnv *tool;
static atomic_int collections;
static atomic_long freed_tags;

static void JNICALL collected(jvmtiEnv *env) { collections++; }

static void JNICALL freed(jvmtiEnv *env, jlong tag) { freed_tags += tag; }

JNIEXPORT jint JNICALL Java_Profiler_start(JNIEnv *env, jclass self) {
    JavaVM *vm;
    (*env)->GetJavaVM(env, &vm);
    if ((*vm)->GetEnv(vm, (void **) &tool, JVMTI_VERSION_1_2) != JNI_OK) return -1;
    jvmtiCapabilities wanted = {
        .can_tag_objects = 1,
        .can_get_thread_cpu_time = 1,
        .can_generate_garbage_collection_events = 1,
        .can_generate_object_free_events = 1,
    };
    jvmtiEventCallbacks callbacks = {.GarbageCollectionFinish = collected, .ObjectFree = freed};
    int error = (*tool)->AddCapabilities(tool, &wanted);
    if (!error) error = (*tool)->SetEventCallbacks(tool, &callbacks, sizeof callbacks);
    if (!error) error = (*tool)->SetEventNotificationMode(tool, JVMTI_ENABLE, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, NULL);
    if (!error) error = (*tool)->SetEventNotificationMode(tool, JVMTI_ENABLE, JVMTI_EVENT_OBJECT_FREE, NULL);
    return -error;
}

JNIEXPORT jstring JNICALL Java_Profiler_topFrames(JNIEnv *env, jclass self, jthread thread, jint most) {
    jvmtiFrameInfo frames[8];
    jint count = 0;
    char text[256] = "";
    (*tool)->GetStackTrace(tool, thread, 0, most, frames, &count);
    for (int i = 0; i < count; i++) {
        char *name;
        (*tool)->GetMethodName(tool, frames[i].method, &name, NULL, NULL);
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s@%ld ", name, (long) frames[i].location);
        (*tool)->Deallocate(tool, (unsigned char *) name);
    }
    return (*env)->NewStringUTF(env, text);
}

JNIEXPORT jlong JNICALL Java_Profiler_cpuNanos(JNIEnv *env, jclass self, jthread thread) {
    jlong nanos;
    int error = (*tool)->GetThreadCpuTime(tool, thread, &nanos);
    return error ? -error : nanos;
}

JNIEXPORT jint JNICALL Java_Profiler_tag(JNIEnv *env, jclass self, jobject object, jlong tag) {
    return -(*tool)->SetTag(tool, object, tag);
}

static jint JNICALL count_one(jlong class_tag, jlong size, jlong *tag, jint length, void *count) {
    ++*(jint *) count;
    return 0;
}

JNIEXPORT jint JNICALL Java_Profiler_countInstances(JNIEnv *env, jclass self, jclass type) {
    jint count = 0;
    jvmtiHeapCallbacks callbacks = {.heap_iteration_callback = count_one};
    int error = (*tool)->IterateThroughHeap(tool, JVMTI_HEAP_FILTER_UNTAGGED, type, &callbacks, &count);
    return error ? -error : count;
}

JNIEXPORT jint JNICALL Java_Profiler_collections(JNIEnv *env, jclass self) { return collections; }

JNIEXPORT jlong JNICALL Java_Profiler_sumOfFreedTags(JNIEnv *env, jclass self) { return freed_tags; }

JNIEXPORT jstring JNICALL Java_Profiler_nameOfError(JNIEnv *env, jclass self, jint code) {
    char *name;
    if ((*tool)->GetErrorName(tool, code, &name)) return NULL;
    jstring text = (*env)->NewStringUTF(env, name);
    (*tool)->Deallocate(tool, (unsigned char *) name);
    return text;
}
