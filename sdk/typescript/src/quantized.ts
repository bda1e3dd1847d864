import type { FieldType } from "./field-type.js";

type Quantized = Extract<FieldType, { kind: "quantized" }>;

/** How far past an end a number may be, as a share of the larger end: 8 to 16 roundings of an f32. */
const ROUNDING = 2 ** -20;
/** The most that this may be of the range, which matters for a narrow one far from zero. */
const MOST_ROUNDING = 2 ** -12;

/** The step nearest to a finite number, unless that is outside the range by more than rounding explains. */
export function nearestStep(
  { min, max, bits, zero }: Quantized,
  value: number,
): number | undefined {
  const inside = Math.min(Math.max(value, min), max);
  const slack = Math.min(Math.max(max, -min) * ROUNDING, (max - min) * MOST_ROUNDING);
  if (Math.abs(value - inside) > slack && value !== Math.fround(inside)) return undefined;
  const top = 2 ** bits - 1;
  if (!zero) return Math.round(((inside - min) / (max - min)) * top);
  if (inside < 0) return zero - Math.round((inside / min) * zero);
  return zero + Math.round((inside / max) * (top - zero));
}
