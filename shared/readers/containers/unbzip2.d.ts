declare module 'unbzip2-stream/lib/bzip2.js' {
  type Bits = (count: number | null) => number;
  const bzip2: {
    /** Reads the start of a stream, and gives its block size in units of 100,000 bytes. */
    header(bits: Bits): number;
    /** Reads one block, and gives the stream's checksum so far, or null once it has ended and matched. */
    decompress(bits: Bits, emit: (byte: number) => void, work: Int32Array, size: number, sum: number): number | null;
  };
  export default bzip2;
}
