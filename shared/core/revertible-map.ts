/** A map whose checkpoints cost nothing, since a commit takes one for each of its 500 files. Nothing is deleted from it. */
export class RevertibleMap<K, V> extends Map<K, V> {
  private readonly undos: (() => void)[] = [];

  override set(key: K, value: V): this {
    const earlier = this.get(key) as V;
    this.undos.push(this.has(key) ? () => super.set(key, earlier) : () => super.delete(key));
    return super.set(key, value);
  }

  /** Gives a function that takes back whatever is set from now on. */
  checkpoint(): () => void {
    const { length } = this.undos;
    return () => {
      for (const undo of this.undos.splice(length).reverse()) undo();
    };
  }
}
