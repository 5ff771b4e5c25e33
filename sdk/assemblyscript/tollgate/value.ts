// Reading the input, and putting stand-ins for parts of it.

import { Decimal } from "./decimal";
import * as host from "./tollgate_v1";

/** The type of a Value. */
export enum Kind {
  Absent,
  Null,
  False,
  True,
  Number,
  String,
  Array,
  Object,
}

// Text lands here as WTF-8, and leaves as a string of twice the size. Room for both is made before the snapshot,
// since a run that grows memory costs the host a new instance.
const SCRATCH_SIZE = 18 << 16;
const scratch = heap.alloc(SCRATCH_SIZE);
heap.free(heap.alloc(2 * SCRATCH_SIZE));

function bufferFor(len: i32): usize {
  return len > SCRATCH_SIZE ? heap.alloc(len) : scratch;
}

// The standard library's codec keeps lone surrogates, in both directions.
function decode(buffer: usize, len: i32): string {
  const text = String.UTF8.decodeUnsafe(buffer, len);
  if (buffer !== scratch) heap.free(buffer);
  return text;
}

const HERE = new ArrayBuffer(0);

/** A place in the input or in a fact. Nothing is copied until it is read. */
export class Value {
  constructor(
    private readonly node: i32,
    private readonly pointer: string,
  ) {}

  /** Returns the value at a JSON Pointer from here. */
  get(pointer: string): Value {
    if (pointer.length > 0 && !pointer.startsWith("/")) throw new Error(`the pointer ${pointer} must start with /`);
    return new Value(this.node, this.pointer + pointer);
  }

  /** The type, for which nothing is copied. Kind.True and Kind.False are how a boolean is read. */
  get kind(): Kind {
    return (this.fetch(scratch, 0) >> 32) as Kind;
  }

  /** Whether there is a value, of any type. */
  get exists(): bool {
    return this.kind !== Kind.Absent;
  }

  /** Reads a string. Lone surrogates stay as they were sent. */
  string(): string | null {
    return this.textOf(Kind.String);
  }

  /** Reports whether the value is exactly this string. */
  is(text: string): bool {
    return this.string() === text;
  }

  /** Reads a number, exactly. */
  decimal(): Decimal | null {
    const text = this.textOf(Kind.Number);
    return text === null ? null : Decimal.of(text);
  }

  /** Reads a value of any type as text: a string's content, a number's digits, or the JSON of an array or object. */
  read(): string {
    return this.textOf(this.kind) as string;
  }

  /** Returns the items of an array. */
  items(): Value[] | null {
    return this.childrenOf(Kind.Array);
  }

  /** Returns the values of an object's members, each of which has a key. */
  members(): Value[] | null {
    return this.childrenOf(Kind.Object);
  }

  /** Visits this value and every value inside it, in the order of the text. */
  walk(visit: (value: Value, kind: Kind) => void): void {
    const kind = this.kind;
    if (kind !== Kind.Absent) visit(this, kind);
    if (kind !== Kind.Array && kind !== Kind.Object) return;
    for (let node = this.first(); node >= 0; node = host.next(node)) new Value(node, "").walk(visit);
  }

  /** The name of a member that members or walk found. Any other value has none. */
  get key(): string {
    if (this.pointer.length > 0) return "";
    const len = host.key(this.node, scratch, SCRATCH_SIZE);
    const buffer = bufferFor(len);
    if (buffer !== scratch) host.key(this.node, buffer, len);
    return decode(buffer, len);
  }

  /** Copies an argument into the projection. */
  keep(): void {
    const path = this.path();
    host.keep(this.node, path, path.byteLength);
  }

  /**
   * Puts a stand-in in the projection or the screened result. Reads still see the original, and so does the server.
   * The value may be a member that does not exist yet. The text is as read returns it.
   */
  set(kind: Kind, text: string): void {
    const path = this.path();
    const bytes = String.UTF8.encode(text);
    host.put(this.node, path, path.byteLength, kind, bytes, bytes.byteLength);
  }

  /** set, for a string. */
  setString(text: string): void {
    this.set(Kind.String, text);
  }

  /** set, for a whole number. */
  setInt(whole: i64): void {
    this.set(Kind.Number, whole.toString());
  }

  /** Leaves the value out of the projection or the screened result. */
  remove(): void {
    this.set(Kind.Absent, "");
  }

  private path(): ArrayBuffer {
    return this.pointer.length === 0 ? HERE : String.UTF8.encode(this.pointer);
  }

  private first(): i32 {
    const path = this.path();
    return host.first(this.node, path, path.byteLength);
  }

  private childrenOf(want: Kind): Value[] | null {
    if (this.kind !== want) return null;
    const children: Value[] = [];
    for (let node = this.first(); node >= 0; node = host.next(node)) children.push(new Value(node, ""));
    return children;
  }

  private fetch(buffer: usize, capacity: i32): u64 {
    const path = this.path();
    return host.get(this.node, path, path.byteLength, buffer, capacity);
  }

  private textOf(want: Kind): string | null {
    const found = this.fetch(scratch, SCRATCH_SIZE);
    if (((found >> 32) as Kind) !== want) return null;
    const len = found as i32;
    const buffer = bufferFor(len);
    if (buffer !== scratch) this.fetch(buffer, len);
    return decode(buffer, len);
  }
}
