using System;
using System.Collections.Generic;
using System.Linq;

namespace Kenning.Client.Binding
{
    /// <summary>How one of the game's types meets the server's, by the names of members and of enums' values.</summary>
    internal sealed class Bridge
    {
        private Bridge(FieldType mine, FieldType theirs) => (Mine, Theirs) = (mine, theirs);

        /// <summary>Each is the type of the value, where that is optional.</summary>
        public FieldType Mine { get; }

        public FieldType Theirs { get; }

        /// <summary>For each of the server's members or enum values, the index of the game's, or -1.</summary>
        public int[] ToMine { get; private set; } = Array.Empty<int>();

        /// <summary>For each of the game's members, the index of the server's and its bridge, if it has it.</summary>
        public (int Index, Bridge Bridge)?[] Members { get; private set; } = Array.Empty<(int, Bridge)?>();

        public Bridge? Element { get; private set; }

        public Bridge? Key { get; private set; }

        /// <summary>Whether the server's index of some enum value, here or in a list, is not the game's.</summary>
        public bool Renumbers => Element?.Renumbers ?? ToMine.Where((mine, theirs) => mine != theirs).Any();

        /// <summary>Null if the types do not bridge.</summary>
        public static Bridge? Of(FieldType mine, FieldType theirs, bool isSent)
        {
            var bridge = new Bridge(mine.Plain, theirs.Plain);
            return KindOf(bridge.Mine) == KindOf(bridge.Theirs) && bridge.JoinParts(isSent) ? bridge : null;
        }

        /// <summary>Why a game cannot play on a server, or null if it can.</summary>
        public static string? Obstacle(Catalog mine, Catalog theirs) => Describe(
            Obstacles(mine.Archetypes, theirs.Archetypes)
                .Concat(Obstacles(mine.Commands, theirs.Commands))
                .Concat(Obstacles(mine.Events, theirs.Events)));

        /// <summary>For a client whose options did not have the handshake check this.</summary>
        public static void Require(RecordDef mine, RecordDef theirs)
        {
            if (Describe(Obstacles(mine, theirs)) is string obstacle) throw new InvalidOperationException(obstacle);
        }

        public static bool Joins(RecordDef mine, RecordDef theirs) => !Obstacles(mine, theirs).Any();

        private static string? Describe(IEnumerable<string> obstacles) => obstacles.FirstOrDefault() is string first
            ? $"This client and the server cannot play together: {first}. Update the older."
            : null;

        private static IEnumerable<string> Obstacles<T>(IReadOnlyList<T> mine, IReadOnlyList<T> theirs)
            where T : RecordDef =>
            mine.SelectMany(record => Declaration.Named(theirs, record.Name) is T other
                ? Obstacles(record, other)
                : Enumerable.Empty<string>());

        private static IEnumerable<string> Obstacles(RecordDef mine, RecordDef theirs)
        {
            string kind = mine is ArchetypeDef ? "archetype" : mine is CommandDef ? "command" : "event";
            string Differs(string what, object here, object there) =>
                $"{kind} {what} is {Short(here)} here, and {Short(there)} on the server";
            if (RoleOf(mine) != RoleOf(theirs)) yield return Differs(mine.Name, RoleOf(mine), RoleOf(theirs));
            foreach (FieldDef field in theirs.Fields)
            {
                if (Declaration.Named(mine.Fields, field.Name) is FieldDef own)
                {
                    if (own.Audience == Audience.None || field.Audience == Audience.None) continue;
                    if (Of(own.Type, field.Type, mine is CommandDef) != null) continue;
                    yield return Differs($"{mine}.{own}", own.Type, field.Type);
                }
                else if (mine is CommandDef && field.Fallback == null)
                {
                    yield return Differs($"{mine}.{Short(field)}", "missing", $"{field.Type} with no default");
                }
            }
        }

        private static string? Short(object described) => Declaration.Excerpt(described.ToString(), 1024);

        private static string RoleOf(RecordDef record) => record switch
        {
            ArchetypeDef { Position: PositionKind.None } => "positionless",
            ArchetypeDef => "positioned",
            CommandDef { IsInput: true } => "an input",
            _ => "no input",
        };

        private static FieldKind KindOf(FieldType type) => type.Kind switch
        {
            _ when type.IsInteger => FieldKind.I64,
            >= FieldKind.F16 and <= FieldKind.Quantized => FieldKind.F64,
            FieldKind.Array => FieldKind.List,
            _ => type.Kind,
        };

        // An array's length must be one that the other end can have.
        private static bool Fits(FieldType type, FieldType other) =>
            type.Kind != FieldKind.Array || type.Cap <= other.Cap;

        private bool JoinParts(bool isSent)
        {
            if (Mine.Kind == FieldKind.Enum) ToMine = Theirs.Variants.Select(Mine.IndexOfVariant).ToArray();
            if (!Mine.IsContainer) return true;
            if (Mine.Kind == FieldKind.Struct) return JoinMembers(isSent);
            if (Mine.Kind == FieldKind.Map && (Key = Of(Mine.Key!, Theirs.Key!, isSent)) == null) return false;
            Element = Of(Mine.Element!, Theirs.Element!, isSent);
            return Element != null && Fits(Mine, Theirs) && Fits(Theirs, Mine);
        }

        private bool JoinMembers(bool isSent)
        {
            Members = new (int, Bridge)?[Mine.Members.Count];
            ToMine = new int[Theirs.Members.Count];
            foreach (MemberDef member in Theirs.Members)
            {
                // A name that comes twice means the first.
                MemberDef? own = Declaration.Named(Mine.Members, member.Name);
                if (own == null || Members[own.Index] != null)
                {
                    if (isSent && member.Type.Kind != FieldKind.Optional) return false;
                    ToMine[member.Index] = -1;
                    continue;
                }

                if (Of(own.Type, member.Type, isSent) is not Bridge bridge) return false;
                (ToMine[member.Index], Members[own.Index]) = (own.Index, (member.Index, bridge));
            }

            return true;
        }
    }
}
