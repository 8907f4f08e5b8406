/** Tests run much code a few times each, and V8 would spend a fifth of the time on compiling it. */
export const V8_FLAGS = ['--no-turbo-inlining', '--no-flush-bytecode'];
