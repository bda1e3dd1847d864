using System;

namespace Kenning.Client.Binding
{
    /// <summary>Carries an encoded command from one catalog to another, by name.</summary>
    internal static class Recoder
    {
        /// <summary>The values as a client built for the first would send them, or null if it could not.</summary>
        public static byte[]? Recode(ref Reader values, CommandDef from, CommandDef to)
        {
            if (!Bridge.Joins(from, to)) return null;
            var builder = new CommandBuilder(to);
            try
            {
                foreach (FieldDef mine in from.Fields)
                {
                    Column column = mine.Type.NewColumn();
                    column.Append(ref values);
                    if (Declaration.Named(to.Fields, mine.Name) is not FieldDef theirs) continue;
                    Write(builder.Field(theirs), new FieldValue(column, 0), theirs.Type.Plain);
                }

                return builder.Encoded.ToArray();
            }
            catch (ArgumentException)
            {
                // A value does not fit.
                return null;
            }
        }

        private static CommandBuilder Write(CommandBuilder to, FieldValue value, FieldType theirs)
        {
            if (!value.HasValue) return to.None();
            FieldType mine = value.Type.Plain;
            return mine.Kind switch
            {
                _ when mine.IsInteger => WriteInteger(to, value.IntegerBits, mine),
                FieldKind.Bool => to.Bool(value.As<bool>()),
                <= FieldKind.Angle => to.Float(value.Real),
                FieldKind.Vec2 => to.Vec2(value.As<Vec2>()),
                FieldKind.Vec3 => to.Vec3(value.As<Vec3>()),
                FieldKind.Quat => to.Quat(value.As<Quat>()),
                FieldKind.Enum => to.Enum(value.As<string>()),
                FieldKind.String => to.String(value.As<string>()),
                FieldKind.Bytes => to.Bytes(value.As<ReadOnlyMemory<byte>>().Span),
                FieldKind.Reference => to.Reference(value.As<Reference>()),
                FieldKind.Box => to.Box(value.As<Box>()),
                FieldKind.Ball => to.Ball(value.As<Ball>()),
                FieldKind.Struct => WriteMembers(to.Struct(), value, theirs),
                FieldKind.Map => WriteItems(to.Map(value.Count), value, theirs),
                _ => WriteItems(to.List(value.Count), value, theirs),
            };
        }

        private static CommandBuilder WriteInteger(CommandBuilder to, long bits, FieldType mine) =>
            mine.IsSigned ? to.Int(bits) : to.UInt((ulong)bits);

        private static CommandBuilder WriteMembers(CommandBuilder to, FieldValue value, FieldType theirs)
        {
            foreach (MemberDef member in theirs.Members)
            {
                if (value.TryGet(member.Name, out FieldValue given)) Write(to, given, member.Type.Plain);
                else to.None();
            }

            return to;
        }

        private static CommandBuilder WriteItems(CommandBuilder to, FieldValue value, FieldType theirs)
        {
            for (int place = 0; place < value.Count; place++)
            {
                if (value.Type.Plain.Key is FieldType keys)
                {
                    ItemKey key = value.KeyAt(place);
                    if (keys.IsInteger) WriteInteger(to, key.Number, keys);
                    else if (keys.Kind == FieldKind.Enum) to.Enum(key.Name!);
                    else to.String(key.Name!);
                }

                Write(to, value.ValueAt(place), theirs.Element!.Plain);
            }

            return to;
        }
    }
}
