using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text;

namespace Kenning.Client.Tests
{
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

        /// <summary>With the sign that makes its first sizeable number positive.</summary>
        public static string Rotation(Quat turn)
        {
            int sign = Math.Sign(new[] { turn.W, turn.Z, turn.Y, turn.X, 1 }.First(part => Math.Abs(part) > 0.001));
            return Roughly(sign * turn.X, sign * turn.Y, sign * turn.Z, sign * turn.W);
        }

        /// <summary>Items of a container, in order, each with its spelling.</summary>
        public static IEnumerable<(ItemKey Key, string Word)> Items(FieldType type, IEnumerable<ItemKey> keys)
        {
            if (type.Kind == FieldKind.Optional) return Items(type.Element!, keys);
            FieldKind? kind = type.Key?.Kind;
            bool isUnsigned = kind is FieldKind.U64 or FieldKind.VarUnsigned;
            string Word(ItemKey key) => type.Kind == FieldKind.Struct ? key.Name!
                : kind == FieldKind.String ? Text(key.Name!)
                : isUnsigned ? $"{(ulong)key.Number}" : $"{key.Number}";
            return keys.Select(key => (Key: key, Word: Word(key)))
                .OrderBy(item => isUnsigned ? item.Key.Number ^ long.MinValue : item.Key.Number)
                .ThenBy(item => item.Word, StringComparer.Ordinal);
        }

        /// <summary>Reads a value as the .NET type that <see cref="FieldKind"/> documents for it.</summary>
        public static string Value(FieldValue source)
        {
            if (!source.HasValue) return "-";
            FieldType whole = source.Type.Kind == FieldKind.Optional ? source.Type.Element! : source.Type;
            bool isList = whole.Kind is FieldKind.List or FieldKind.Array;
            FieldType type = isList ? whole.Element! : whole;
            IEnumerable<int> places = Enumerable.Range(0, source.Count);
            string Parts() => string.Join(";", places.Select(source.ValueAt).Select(Value));
            if (whole.Kind == FieldKind.Struct) return $"{{{Parts()}}}";
            if (isList && type.Kind is FieldKind.List or >= FieldKind.Struct) return $"[{Parts()}]";
            if (whole.Kind == FieldKind.Map)
            {
                IEnumerable<string> entries =
                    Items(whole, places.Select(source.KeyAt)).Select(item => $"{item.Word}={Value(source[item.Key])}");
                return $"({string.Join(";", entries)})";
            }

            string As<T>(Func<T, string> spell) => isList
                ? $"[{string.Join(";", source.As<ReadOnlyMemory<T>>().ToArray().Select(spell))}]"
                : spell(source.As<T>());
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
                case FieldKind.Optional: return word == "-" ? command.None() : Add(command, type.Element!, word);
                case FieldKind.List or FieldKind.Array:
                    string[] items = Split(word);
                    return items.Aggregate(command.List(items.Length), (list, item) => Add(list, type.Element!, item));
                case FieldKind.Struct:
                    command.Struct();
                    foreach (MemberDef member in type.Members) Add(command, member.Type, Split(word)[member.Index]);
                    return command;
                case FieldKind.Map:
                    string[][] entries = Split(word).Select(entry => entry.Split('=', 2)).ToArray();
                    return entries.Aggregate(
                        command.Map(entries.Length),
                        (map, entry) => Add(Add(map, type.Key!, entry[0]), type.Element!, entry[1]));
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
                FieldKind.List or FieldKind.Array => new[] { $"{type.Cap}", Type(type.Element!) },
                FieldKind.Struct => type.Members.Select(member => $"{Text(member.Name)},{Type(member.Type)}"),
                FieldKind.Optional => new[] { Type(type.Element!) },
                FieldKind.Map => new[] { $"{type.Cap}", Type(type.Key!), Type(type.Element!) },
                _ => type.Variants.Select(Text),
            };
            int code = type.IsRotation ? 27 : (int)type.Kind;
            return code + (parameters.Any() ? $"({string.Join(",", parameters)})" : "");
        }

        /// <summary>The items between a word's outer brackets.</summary>
        private static string[] Split(string word)
        {
            int depth = 0;
            char Marked(char letter)
            {
                depth += "[{(".Contains(letter) ? 1 : "]})".Contains(letter) ? -1 : 0;
                return letter == ';' && depth == 0 ? ' ' : letter;
            }

            return string.Concat(word[1..^1].Select(Marked)).Split(' ', StringSplitOptions.RemoveEmptyEntries);
        }

        private static Vec3 Part(double[] reals, int start, int axes) =>
            ToPoint(reals.Skip(start).Take(axes).ToArray());

        private static string Reals(params double[] values) => string.Join(",", values.Select(Real));
    }
}
