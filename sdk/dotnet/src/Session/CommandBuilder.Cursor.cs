using System;
using System.Collections.Generic;

namespace Kenning.Client
{
    // Which value comes next, and how those that were given make a command.
    public sealed partial class CommandBuilder
    {
        private readonly Writer values = new Writer();
        private readonly Writer encoded = new Writer();

        // Where each field's value is. One that has none ends at 0.
        private readonly (int Start, int End)[] places;

        // The containers that lack items, outermost first.
        private readonly Growable<(FieldType Type, int Added, int Items)> open = new Growable<(FieldType, int, int)>();
        private int field;

        // Where the last whole value ended, so that half of a bad one is written over.
        private int valueStart;

        /// <summary>Starts a command with no values.</summary>
        public CommandBuilder(CommandDef info)
        {
            Info = info ?? throw new ArgumentNullException(nameof(info));
            places = new (int, int)[info.Fields.Count];
        }

        /// <summary>Which command it is.</summary>
        public CommandDef Info { get; }

        internal ReadOnlySpan<byte> Encoded
        {
            get
            {
                if (open.Count > 0) throw Lacking(Current);
                encoded.Clear();
                for (int index = 0; index < places.Length; index++)
                {
                    (int start, int end) = places[index];
                    if (end > 0) encoded.Raw(values.Span[start..end]);
                    else encoded.Raw(Info.Fields[index].Fallback ?? throw Lacking(Info.Fields[index]));
                }

                return encoded.Span;
            }
        }

        private FieldDef Current => field == places.Length
            ? throw new ArgumentException($"{Info} has only {field} fields. Call Clear to start again.")
            : places[field].End > 0
            ? throw new ArgumentException($"{Info}.{Info.Fields[field]} has a value. Call Clear to start again.")
            : Info.Fields[field];

        private FieldType Next
        {
            get
            {
                if (open.Count == 0) return Current.Type;
                (FieldType type, int added, _) = open[open.Count - 1];
                if (type.Kind == FieldKind.Struct) return type.Members[added].Type;
                return type.Kind == FieldKind.Map && added % 2 == 0 ? type.Key! : type.Element!;
            }
        }

        /// <summary>Forgets the values, to start again.</summary>
        public CommandBuilder Clear()
        {
            Array.Clear(places, 0, places.Length);
            open.Clear();
            (field, valueStart) = (0, 0);
            return this;
        }

        /// <summary>
        /// Chooses the field that the next value is for. Fields that are chosen by name can come in any order, so this
        /// goes on working when the server gains one.
        /// </summary>
        /// <exception cref="KeyNotFoundException">The command has no such field.</exception>
        public CommandBuilder Field(string name) => Field(Info.Field(name));

        internal CommandBuilder Field(FieldDef chosen)
        {
            if (open.Count > 0) throw Lacking(Current);
            field = chosen.Index;
            return this;
        }

        internal ArgumentException Refused(string why) =>
            new ArgumentException($"The value for {Info}.{Current} {why}.");

        /// <summary>Starts on the next value and gives its type, which for an optional is that of its value.</summary>
        private FieldType Begin()
        {
            FieldType type = Next;
            values.Truncate(valueStart);
            if (type.Kind == FieldKind.Optional) values.U8(1);
            return type.Plain;
        }

        private CommandBuilder Opened(FieldType type, int items)
        {
            if (items == 0) return Added();
            Keep();
            open.Add((type, 0, items));
            return this;
        }

        private CommandBuilder Added()
        {
            Keep();
            for (; open.Count > 0; open.Truncate(open.Count - 1))
            {
                if (++open[open.Count - 1].Added < open[open.Count - 1].Items) return this;
            }

            places[field++].End = valueStart;
            return this;
        }

        private void Keep()
        {
            if (open.Count == 0) places[field].Start = valueStart;
            valueStart = values.Length;
        }

        private ArgumentException Lacking(FieldDef lacking) =>
            new ArgumentException($"{Info}.{lacking} lacks a value.");
    }
}
