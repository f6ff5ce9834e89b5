#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xmmintrin.h>

static JavaVM *vm;
static jclass owner;
static pthread_key_t key;

static void say_goodbye(void) { puts("atexit handler"); }

__attribute__((destructor)) static void unload(void) { puts("destructor"); }

JNIEXPORT jint JNI_OnLoad(JavaVM *loader, void *unused) {
    vm = loader;
    atexit(say_goodbye);
    return JNI_VERSION_1_8;
}

static void call(JNIEnv *env, jclass class, const char *name) {
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, name, "()V"));
}

JNIEXPORT jboolean Java_ImpoliteLibrary_callWithMode(JNIEnv *env, jclass class, jint bits) {
    unsigned saved = _mm_getcsr();
    _mm_setcsr(saved | bits);
    call(env, class, "compute");
    jboolean is_kept = (_mm_getcsr() & bits) == bits;
    _mm_setcsr(saved);
    return is_kept;
}

JNIEXPORT void Java_ImpoliteLibrary_leaveMode(JNIEnv *env, jclass class, jint bits) { _mm_setcsr(_mm_getcsr() | bits); }

JNIEXPORT jint Java_ImpoliteLibrary_deleteInBatches(JNIEnv *env, jclass class) {
    enum { BATCHES = 30, SIZE = 3000 };
    static jobject batch[SIZE];
    (*env)->EnsureLocalCapacity(env, SIZE);
    for (int round = 0; round < BATCHES; round++) {
        for (int i = 0; i < SIZE; i++)
            if (!(batch[i] = (*env)->NewByteArray(env, 500))) return round;
        for (int i = 0; i < SIZE; i++) (*env)->DeleteLocalRef(env, batch[i]);
    }
    return BATCHES;
}

static void leave(void *env) {
    call(env, owner, "log");
    (*vm)->DetachCurrentThread(vm);
}

static void *work(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **) &env, NULL);
    pthread_setspecific(key, env);
    call(env, owner, "log");
    return NULL;
}

JNIEXPORT void Java_ImpoliteLibrary_callFromDestructor(JNIEnv *env, jclass class) {
    pthread_t worker;
    owner = (*env)->NewGlobalRef(env, class);
    pthread_key_create(&key, leave);
    pthread_create(&worker, NULL, work, NULL);
    pthread_join(worker, NULL);
}

static void *read_line(void *stream) {
    static char line[80];
    return fgets(line, sizeof line, stream);
}

JNIEXPORT void Java_ImpoliteLibrary_readForEver(JNIEnv *env, jclass class) {
    int ends[2];
    pthread_t reader;
    if (pipe(ends) == 0) pthread_create(&reader, NULL, read_line, fdopen(ends[0], "r"));
}
