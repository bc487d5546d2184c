// Names the types of values, and makes other values of the same types. It avoids instanceof, which fails across Jest's contexts.
const { isDate, isMap, isPromise, isProxy, isSet } = require("node:util").types;

const maxDepth = 4;
const day = 24 * 60 * 60 * 1000;

/** @param {unknown} value */
function typeOf(value) {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return Number.isNaN(value) ? "NaN" : typeof value;
}

/**
 * Returns the fields of a plain object, without running a getter.
 * @param {unknown} value
 * @returns {[string, unknown][]}
 */
function fieldsOf(value) {
  if (typeof value !== "object" || value === null || isProxy(value)) return [];
  const prototype = Object.getPrototypeOf(value);
  if (prototype !== null && Object.getPrototypeOf(prototype) !== null) return [];
  const fields = Object.entries(Object.getOwnPropertyDescriptors(value));
  return fields.flatMap(([key, field]) => (field.enumerable && "value" in field ? [[key, field.value]] : []));
}

/**
 * Returns another value of the same type and shape, or the same one if it knows of none. It never changes its argument.
 * @param {unknown} value
 * @param {() => void} onChange
 * @returns {unknown}
 */
function different(value, onChange, depth = 0) {
  if (depth > maxDepth) return value;
  if (isPromise(value)) return value.then((result) => different(result, onChange, depth));
  const other = otherThan(value, (part) => different(part, onChange, depth + 1));
  if (!Object.is(other, value)) onChange();
  return other;
}

/**
 * @param {unknown} value
 * @param {(part: unknown) => unknown} changePart
 */
function otherThan(value, changePart) {
  if (typeof value === "boolean") return !value;
  if (typeof value === "string") return `${value}X`;
  if (typeof value === "bigint") return value + 1n;
  if (typeof value === "number") {
    // A step away from zero keeps the sign, and keeps the value truthy.
    return Math.abs(value) < Number.MAX_SAFE_INTEGER ? value + (value < 0 ? -1 : 1) : 1;
  }
  if (Array.isArray(value)) return value.map(changePart).concat(value.length > 0 ? value.slice(-1) : ["X"]);
  if (isDate(value)) return Reflect.construct(value.constructor, [value.getTime() + day]);
  if (isSet(value)) return Reflect.construct(value.constructor, [value.size > 0 ? [...value].slice(1) : ["X"]]);
  if (isMap(value)) return Reflect.construct(value.constructor, [value.size > 0 ? [...value].slice(1) : [["X", "X"]]]);

  const changed = fieldsOf(value).flatMap(([key, field]) => {
    const other = changePart(field);
    return Object.is(other, field) ? [] : [[key, { value: other, enumerable: true, writable: true, configurable: true }]];
  });
  if (changed.length === 0) return value;
  return Object.create(Object.getPrototypeOf(value), { ...Object.getOwnPropertyDescriptors(value), ...Object.fromEntries(changed) });
}

module.exports = { different, fieldsOf, typeOf };
