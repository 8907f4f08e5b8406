/** V8 inlines no WebAssembly before Node 22, so helpers up to this size are inlined here. */
const INLINED_SIZE = 400;

/** A transform for the AssemblyScript compiler, whose own way to inline is a decorator that TypeScript's tools refuse. */
export default class InlineKernels {
  /**
   * @this {{ binaryen: { setAlwaysInlineMaxSize(size: number): void } }}
   * @param {{ optimize(): void, runPasses(names: string[]): void }} module
   */
  afterCompile(module) {
    module.optimize();
    this.binaryen.setAlwaysInlineMaxSize(INLINED_SIZE);
    module.runPasses(['inlining-optimizing']);
  }
}
