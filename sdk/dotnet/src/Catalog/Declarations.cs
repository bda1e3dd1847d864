using System;
using System.Collections.Generic;
using System.Linq;

namespace Kenning.Client
{
    /// <summary>Where a field travels.</summary>
    public enum Audience
    {
        /// <summary>To every holder, on enter and when it changes.</summary>
        All,
        /// <summary>To every holder, on enter.</summary>
        Enter,
        /// <summary>To the session that controls the entity: see <see cref="OwnedEntity"/>.</summary>
        Owner,
        /// <summary>To nobody. An audience that this version does not know reads as this.</summary>
        None,
        /// <summary>
        /// To the holders on the entity's team, and to its controller. For the rest it is absent: see
        /// <see cref="Table.TryGet{T}(int, int, out T)"/>.
        /// </summary>
        Team,
    }

    /// <summary>Whether an archetype has a position.</summary>
    public enum PositionKind
    {
        /// <summary>It has none.</summary>
        None,
        /// <summary>It stands still.</summary>
        Static,
        /// <summary>It moves.</summary>
        Moving,
    }

    /// <summary>Where a session's keys in a group set come from.</summary>
    public enum Selector
    {
        /// <summary>The regions that its Sphere comes near.</summary>
        Region,
        /// <summary>Its requests, and the application's list.</summary>
        Explicit,
        /// <summary>One key for everybody on the profile.</summary>
        Shared,
    }

    /// <summary>Something that the server declared by name.</summary>
    public abstract class Declaration
    {
        private protected Declaration(int index, ref Reader reader) => (Index, Name) = (index, reader.String());

        /// <summary>Its place among those of its kind.</summary>
        public int Index { get; }

        /// <summary>The declared name.</summary>
        public string Name { get; }

        /// <inheritdoc/>
        public override string ToString() => Name;

        internal static T Find<T>(IReadOnlyList<T> all, string name, string kind) where T : Declaration =>
            Named(all, name) ?? throw Missing(all, name, kind);

        internal static Exception Missing(IEnumerable<Declaration> all, string name, string kind) =>
            new KeyNotFoundException(
                $"The server declares no {kind} \"{Excerpt(name, 64)}\". "
                + $"It has: {Excerpt(string.Join(", ", all), 1024)}.");

        internal static T? Named<T>(IReadOnlyList<T> all, string name) where T : Declaration
        {
            for (int i = 0; i < all.Count; i++)
            {
                if (all[i].Name == name) return all[i];
            }

            return null;
        }

        internal static string? Excerpt(string? text, int length) =>
            text?.Length > length ? text.Substring(0, length) + "…" : text;
    }

    /// <summary>A field of an archetype, a command or an event.</summary>
    public sealed class FieldDef : Declaration
    {
        private const byte Smooth = 128;

        internal FieldDef(int index, ref Reader reader) : base(index, ref reader)
        {
            byte audience = reader.U8();
            var to = (Audience)(audience & ~Smooth);
            Audience = to <= Audience.Team ? to : Audience.None;
            IsSmooth = audience == Smooth;
            Type = FieldType.Read(ref reader);
            Protocol.Require(!IsSmooth || Type.Blend != null, "a field is smooth whose type cannot be");
        }

        /// <summary>
        /// Whether it is drawn between ticks: see <see cref="Table.DrawnFloat(int, int, double)"/>.
        /// </summary>
        public bool IsSmooth { get; }

        /// <summary>Who is sent it.</summary>
        public Audience Audience { get; }

        /// <summary>What it holds.</summary>
        public FieldType Type { get; }

        /// <summary>What a command has for it when it is left out, if the server declared that.</summary>
        public FieldValue? Default { get; private set; }

        /// <summary>What is sent for a command's field that is left out. Null if it may not be.</summary>
        internal byte[]? Fallback { get; set; }

        internal void ReadDefault(ref Reader reader)
        {
            ReadOnlySpan<byte> rest = reader.Rest;
            Column column = Type.NewColumn();
            column.Append(ref reader);
            Default = new FieldValue(column, 0);
            Fallback = rest.Slice(0, rest.Length - reader.Remaining).ToArray();
        }
    }

    /// <summary>A declaration with fields.</summary>
    public abstract class RecordDef : Declaration
    {
        private protected RecordDef(int index, ref Reader reader) : base(index, ref reader)
        {
        }

        /// <summary>The fields, in catalog order.</summary>
        public IReadOnlyList<FieldDef> Fields { get; private set; } = Array.Empty<FieldDef>();

        /// <summary>Finds a field by name.</summary>
        /// <exception cref="KeyNotFoundException">There is none.</exception>
        public FieldDef Field(string name) => Find(Fields, name, "field");

        private protected void ReadFields(ref Reader reader)
        {
            var fields = new FieldDef[reader.Count(64)];
            for (int i = 0; i < fields.Length; i++) fields[i] = new FieldDef(i, ref reader);
            Protocol.Require(
                this is ArchetypeDef || fields.All(field => field.Audience == Audience.All),
                "a field of a command or event has an audience");
            Protocol.Require(
                this is ArchetypeDef || !fields.Any(field => field.Type.HoldsRotation),
                "a field of a command or event is a rotation");
            Fields = fields;
        }
    }

    /// <summary>A kind of entity.</summary>
    public sealed class ArchetypeDef : RecordDef
    {
        internal ArchetypeDef(int index, ref Reader reader) : base(index, ref reader)
        {
            Position = (PositionKind)reader.U8();
            Protocol.Require(Position <= PositionKind.Moving, "an archetype has an unknown kind of position");
            IsReferable = (reader.U8() & 1) != 0;
            ReadFields(ref reader);
            WrittenEvery = reader.HasMore ? reader.Below(1001, "an archetype is written every over 1,000 ticks") : 1;
            Protocol.Require(WrittenEvery > 0, "an archetype is written every 0 ticks");
            if (!reader.HasMore) return;
            Facing = Fields[reader.Below(Fields.Count, "an archetype's facing is not among its fields")];
            Protocol.Require(
                Facing.Audience == Audience.All && Facing.Type.Kind is FieldKind.Angle or FieldKind.Quat,
                "a facing is no angle or quaternion that all are sent");
        }

        /// <summary>The angle or quaternion that turns its entities, and the offsets of their children.</summary>
        public FieldDef? Facing { get; }

        /// <summary>Whether its entities have a position.</summary>
        public PositionKind Position { get; }

        /// <summary>Whether references and commands can name its entities.</summary>
        public bool IsReferable { get; }

        /// <summary>The ticks between writes of its entities. A smooth field changes over that long.</summary>
        public int WrittenEvery { get; }
    }

    /// <summary>Something that a client can ask the application to do.</summary>
    public sealed class CommandDef : RecordDef
    {
        internal CommandDef(int index, ref Reader reader) : base(index, ref reader)
        {
            Rate = reader.F64();
            ReadFields(ref reader);
            IsInput = reader.HasMore && (reader.U8() & 1) != 0;
            ulong defaults = reader.HasMore ? reader.Mask(Fields.Count) : 0;
            foreach (FieldDef field in Fields)
            {
                if ((defaults >> field.Index & 1) != 0) field.ReadDefault(ref reader);
                else if (field.Type.Kind == FieldKind.Optional) field.Fallback = new byte[] { 0 };
            }
        }

        /// <summary>The server refuses those that come faster than this.</summary>
        public double Rate { get; }

        /// <summary>Whether a client makes one for each tick, and the server hands the game one in each.</summary>
        public bool IsInput { get; }
    }

    /// <summary>A kind of event.</summary>
    public sealed class EventDef : RecordDef
    {
        internal EventDef(int index, ref Reader reader) : base(index, ref reader)
        {
            IsReliable = (reader.U8() & 1) != 0;
            ReadFields(ref reader);
        }

        /// <summary>
        /// Whether each arrives once and in order. Otherwise losses count in <see cref="Store.EventsLost"/>.
        /// </summary>
        public bool IsReliable { get; }
    }

    /// <summary>A family of groups, each defined by a key.</summary>
    public sealed class SetDef : Declaration
    {
        internal SetDef(int index, ref Reader reader) : base(index, ref reader)
        {
            Selector = (Selector)reader.U8();
            Protocol.Require(Selector <= Selector.Shared, "a group set has an unknown selector");
            byte flags = reader.U8();
            (IsSigned, IsRequestable) = ((flags & 1) != 0, (flags & 2) != 0);
            var members = new (int, int)[reader.Count(Protocol.MaxCap)];
            for (int i = 0; i < members.Length; i++)
            {
                members[i] = (
                    reader.Below(int.MaxValue, "a group member has no archetype"),
                    reader.Below(int.MaxValue, "a group member has no key field"));
            }

            Members = members;
        }

        /// <summary>Where keys come from.</summary>
        public Selector Selector { get; }

        /// <summary>
        /// Keys are given as <see cref="long"/> either way. When this is false, they are the bits of a
        /// <see cref="ulong"/>.
        /// </summary>
        public bool IsSigned { get; }

        /// <summary>Whether a client may subscribe and unsubscribe.</summary>
        public bool IsRequestable { get; }

        /// <summary>The index of each member archetype, and of its key field.</summary>
        public IReadOnlyList<(int Archetype, int KeyField)> Members { get; }
    }
}
