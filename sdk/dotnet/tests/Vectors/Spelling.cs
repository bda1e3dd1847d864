using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text;

namespace Kenning.Client.Tests
{
    /// <summary>Somewhere that has fields: a row, an event or an owned entity.</summary>
    internal interface IFields
    {
        T Get<T>(int field);
    }

    /// <summary>Values as vectors/README.md spells them.</summary>
    internal static class Spelling
    {
        public static string Real(double value) => BitConverter.DoubleToInt64Bits(value).ToString("x16");

        public static string Point(Vec3 point, int axes) =>
            Reals(new[] { point.X, point.Y, point.Z }.Take(axes).ToArray());

        /// <summary>Words that may be a little off, each with a space in front.</summary>
        public static string Roughly(params double[] values) =>
            string.Concat(values.Select(value => FormattableString.Invariant($" ~{value:R}")));

        public static string Text(string text) => "x" + Wire.Hex(Encoding.UTF8.GetBytes(text));

        public static string Key(SetDef set, long key) => set.IsSigned ? $"{key}" : $"{(ulong)key}";

        public static byte[] ParseBytes(string word) => Wire.Unhex(word.Substring(1));

        public static string ParseText(string word) => Encoding.UTF8.GetString(ParseBytes(word));

        public static long ParseKey(string word) => word[0] == '-' ? long.Parse(word) : (long)ulong.Parse(word);

        public static double[] ParseReals(string word) =>
            word.Split(',').Select(real => BitConverter.Int64BitsToDouble(Convert.ToInt64(real, 16))).ToArray();

        public static double ParseDecimal(string word) => double.Parse(word, CultureInfo.InvariantCulture);

        public static Vec3 ToPoint(double[] axes) => new Vec3(axes[0], axes[1], axes.ElementAtOrDefault(2));

        /// <summary>Reads a field as the .NET type that <see cref="FieldKind"/> documents for it.</summary>
        public static string Value(IFields source, FieldDef field)
        {
            bool isList = field.Type.Kind == FieldKind.List;
            FieldType type = isList ? field.Type.Element! : field.Type;
            string As<T>(Func<T, string> spell) => isList
                ? $"[{string.Join(";", source.Get<ReadOnlyMemory<T>>(field.Index).ToArray().Select(spell))}]"
                : spell(source.Get<T>(field.Index));
            string Integer<T>() => As<T>(value => $"{value}");

            return (type.Kind, type.Bits) switch
            {
                (FieldKind.Bool, _) => As<bool>(value => value ? "1" : "0"),
                (FieldKind.U8 or FieldKind.VarUnsigned, 8) => Integer<byte>(),
                (FieldKind.U16 or FieldKind.VarUnsigned, 16) => Integer<ushort>(),
                (FieldKind.U32 or FieldKind.VarUnsigned, 32) => Integer<uint>(),
                (FieldKind.U64 or FieldKind.VarUnsigned, 64) => Integer<ulong>(),
                (FieldKind.I8 or FieldKind.VarSigned, 8) => Integer<sbyte>(),
                (FieldKind.I16 or FieldKind.VarSigned, 16) => Integer<short>(),
                (FieldKind.I32 or FieldKind.VarSigned, 32) or (FieldKind.Enum, _) => Integer<int>(),
                (FieldKind.I64 or FieldKind.VarSigned, 64) => Integer<long>(),
                (FieldKind.F16 or FieldKind.F32, _) => As<float>(value => Real(value)),
                (FieldKind.F64 or FieldKind.Quantized or FieldKind.Angle, _) => As<double>(Real),
                (FieldKind.Vec2, _) => As<Vec2>(value => Reals(value.X, value.Y)),
                (FieldKind.Vec3, _) => As<Vec3>(value => Point(value, 3)),
                (FieldKind.Quat, _) => As<Quat>(value => Reals(value.X, value.Y, value.Z, value.W)),
                (FieldKind.String, _) => As<string>(Text),
                (FieldKind.Bytes, _) => As<ReadOnlyMemory<byte>>(value => "x" + Wire.Hex(value.ToArray())),
                (FieldKind.Reference, _) => As<Reference>(value => $"{value.Serial}"),
                (FieldKind.Box, _) => As<Box>(box => $"{Point(box.Min, box.Axes)},{Point(box.Max, box.Axes)}"),
                (FieldKind.Ball, _) => As<Ball>(ball => $"{Point(ball.Center, ball.Axes)},{Real(ball.Radius)}"),
                _ => throw new NotSupportedException($"{type.Kind} of {type.Bits} bits"),
            };
        }

        public static CommandBuilder Add(CommandBuilder command, FieldType type, string word)
        {
            switch (type.Kind)
            {
                case FieldKind.Bool: return command.Bool(word == "1");
                case <= FieldKind.VarSigned or FieldKind.Enum:
                    return word[0] == '-' ? command.Int(long.Parse(word)) : command.UInt(ulong.Parse(word));
                case FieldKind.String: return command.String(ParseText(word));
                case FieldKind.Bytes: return command.Bytes(ParseBytes(word));
                case FieldKind.Reference: return command.Reference(new Reference(long.Parse(word)));
                case FieldKind.List:
                    string[] items = word.Trim('[', ']').Split(';', StringSplitOptions.RemoveEmptyEntries);
                    return items.Aggregate(command.List(items.Length), (list, item) => Add(list, type.Element!, item));
            }

            double[] reals = ParseReals(word);
            int half = reals.Length / 2, last = reals.Length - 1;
            return type.Kind switch
            {
                FieldKind.Vec2 => command.Vec2(new Vec2(reals[0], reals[1])),
                FieldKind.Vec3 => command.Vec3(ToPoint(reals)),
                FieldKind.Quat => command.Quat(new Quat(reals[0], reals[1], reals[2], reals[3])),
                FieldKind.Box => command.Box(new Box(half, Part(reals, 0, half), Part(reals, half, half))),
                FieldKind.Ball => command.Ball(new Ball(last, Part(reals, 0, last), reals[last])),
                _ => command.Float(reals[0]),
            };
        }

        public static string Type(FieldType type)
        {
            IEnumerable<string> parameters = type.Kind switch
            {
                FieldKind.VarUnsigned or FieldKind.VarSigned or FieldKind.Angle => new[] { $"{type.Bits}" },
                FieldKind.Quantized => new[] { Real(type.Min), Real(type.Max), $"{type.Bits}" },
                FieldKind.Vec2 or FieldKind.Vec3 or FieldKind.Quat => new[] { Type(type.Element!) },
                FieldKind.String or FieldKind.Bytes => new[] { $"{type.Cap}" },
                FieldKind.List => new[] { $"{type.Cap}", Type(type.Element!) },
                _ => type.Variants.Select(Text),
            };
            int code = type.IsRotation ? 27 : (int)type.Kind;
            return code + (parameters.Any() ? $"({string.Join(",", parameters)})" : "");
        }

        private static Vec3 Part(double[] reals, int start, int axes) =>
            ToPoint(reals.Skip(start).Take(axes).ToArray());

        private static string Reals(params double[] values) => string.Join(",", values.Select(Real));
    }
}
