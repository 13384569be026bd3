/** A queue with amortized O(1) `shift`. Array.shift is O(n) for a large array. */
export class Fifo<Item> {
  #back: Item[] = [];
  #front: Item[] = []; // Reversed.

  get length() {
    return this.#front.length + this.#back.length;
  }

  push(item: Item) {
    this.#back.push(item);
  }

  shift(): Item | undefined {
    if (!this.#front.length) [this.#front, this.#back] = [this.#back.reverse(), this.#front];
    return this.#front.pop();
  }

  /** Removes and returns the items that satisfy `predicate`. */
  extract(predicate: (item: Item) => boolean): Item[] {
    const extracted: Item[] = [];
    for (const item of this.takeAll()) (predicate(item) ? extracted : this.#back).push(item);
    return extracted;
  }

  takeAll(): Item[] {
    return this.#front.splice(0).reverse().concat(this.#back.splice(0));
  }
}
