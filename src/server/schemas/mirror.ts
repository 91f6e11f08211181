import type { z } from "@hono/zod-openapi";

/** A type without `readonly`, with an optional member as one that may be undefined, and `object` as any record. */
type Plain<Value> = Value extends readonly (infer Item)[]
  ? Plain<Item>[]
  : Value extends object
    ? [keyof Value] extends [never]
      ? Record<string, unknown>
      : { -readonly [Key in keyof Required<Value>]: Plain<Value[Key]> }
    : Value;

type Same<A, B> = [Plain<A>, Plain<B>] extends [Plain<B>, Plain<A>] ? true : false;

/** The members that one of two types lacks, or has otherwise. */
type Differing<A, B> = {
  [Key in keyof A | keyof B]-?: Key extends keyof A & keyof B ? (Same<A[Key], B[Key]> extends true ? never : Key) : Key;
}[keyof A | keyof B];

type Agreeing<A, B> = Same<A, B> extends true ? unknown : { readonly differsIn: Differing<A, B> };

/**
 * Names a schema in the OpenAPI document, and ties it to one of the engine's types. The type check fails if either has
 * a member, or allows a value, that the other doesn't.
 */
export function mirror<Type>(
  id: string,
): <Schema extends z.ZodType>(schema: Schema & Agreeing<z.output<Schema>, Type>) => z.ZodType<Type> {
  return (schema) => schema.meta({ id }) as z.ZodType as z.ZodType<Type>;
}
