// Creates a VM, calls Java from two threads, and ends it: with DestroyJavaVM, or with System.exit if given an argument.
#include <jni.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static JavaVM *vm;

static void call(JNIEnv *env, const char *class, const char *method, int argument) {
    jclass found = (*env)->FindClass(env, class);
    (*env)->CallStaticVoidMethod(env, found, (*env)->GetStaticMethodID(env, found, method, "(I)V"), argument);
}

static void *visit(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **) &env, &(JavaVMAttachArgs) {JNI_VERSION_1_8, "visitor", NULL});
    call(env, "Guest", "greet", 2);
    (*vm)->DetachCurrentThread(vm);
    return unused;
}

static void on_java_exit(jint status) {
    printf("exit hook %d\n", status);
}

static int count_vms(void) {
    JavaVM *found;
    jsize count;
    JNI_GetCreatedJavaVMs(&found, 1, &count);
    return count;
}

int main(int count, char **arguments) {
    JNIEnv *env;
    pthread_t visitor;
    JavaVMOption options[] = {{"-Djava.class.path=."}, {"-Dword=hello"}, {"exit", on_java_exit}, {"-Xunknown"}};
    JavaVMInitArgs init = {JNI_VERSION_1_8, 4, options, JNI_FALSE};
    setbuf(stdout, NULL);

    printf("before: %d\n", count_vms());
    printf("strict: %d\n", JNI_CreateJavaVM(&vm, (void **) &env, &init));
    init.ignoreUnrecognized = JNI_TRUE;
    printf("lenient: %d\n", JNI_CreateJavaVM(&vm, (void **) &env, &init));
    printf("again: %d\n", JNI_CreateJavaVM(&(JavaVM *) {NULL}, &(void *) {NULL}, &init));
    printf("running: %d\n", count_vms());
    call(env, "Guest", "greet", 1);
    pthread_create(&visitor, NULL, visit, NULL);
    pthread_join(visitor, NULL);
    if (count > 1) {
        call(env, "java/lang/System", "exit", 7);
    }
    call(env, "Guest", "linger", 100);
    printf("destroy: %d\n", (*vm)->DestroyJavaVM(vm));
    printf("after: %d, attach: %d\n", count_vms(), (*vm)->AttachCurrentThread(vm, (void **) &env, NULL));
    return 0;
}
