using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;

namespace Kenning.Client
{
    /// <summary>Everything that the server declared. It is immutable, so clients may share one.</summary>
    public sealed class Catalog
    {
        private const int MaxItems = 1024;
        private const int MaxGroupSets = 256;
        private const int ChecksumBytes = 8;

        private readonly List<ArchetypeDef> archetypes = new List<ArchetypeDef>();
        private readonly List<CommandDef> commands = new List<CommandDef>();
        private readonly List<EventDef> events = new List<EventDef>();
        private readonly List<SetDef> groupSets = new List<SetDef>();
        private readonly List<string> realmKinds = new List<string>();
        private readonly List<string> profiles = new List<string>();
        private readonly byte[] encoded;

        internal Catalog(ReadOnlySpan<byte> hash, ReadOnlySpan<byte> sections)
        {
            HashBytes = hash.ToArray();
            Hash = BinaryPrimitives.ReadUInt64BigEndian(hash).ToString("x16");
            encoded = sections.ToArray();
            var reader = new Reader(sections);
            while (reader.HasMore) ReadSection(reader.Var32(), new Reader(reader.Bytes()));

            Protocol.Require(TickHz != 0, "the catalog has no World section");
            HasInputs = commands.Exists(command => command.IsInput);
            foreach (SetDef set in groupSets)
            {
                foreach ((int archetype, int field) in set.Members)
                {
                    Protocol.Require(
                        archetype < archetypes.Count && field < archetypes[archetype].Fields.Count,
                        "a group member is not in the catalog");
                }
            }
        }

        /// <summary>The server's hash of the catalog: its 8 bytes in wire order, as 16 lower-case hex digits.</summary>
        public string Hash { get; }

        /// <summary>The server's tick rate.</summary>
        public int TickHz { get; private set; }

        /// <summary>The sustained rate of subscription requests.</summary>
        public uint RequestRate { get; private set; }

        /// <summary>How many subscription requests may go at once.</summary>
        public uint RequestDepth { get; private set; }

        /// <summary>The most groups of one set that a session may hold.</summary>
        public uint GroupLimit { get; private set; }

        /// <summary>The archetypes, by index.</summary>
        public IReadOnlyList<ArchetypeDef> Archetypes => archetypes;

        /// <summary>The commands, by index.</summary>
        public IReadOnlyList<CommandDef> Commands => commands;

        /// <summary>Whether any command is an input.</summary>
        public bool HasInputs { get; }

        /// <summary>The events, by index.</summary>
        public IReadOnlyList<EventDef> Events => events;

        /// <summary>The group sets, by index.</summary>
        public IReadOnlyList<SetDef> Sets => groupSets;

        /// <summary>The names of the realm kinds.</summary>
        public IReadOnlyList<string> RealmKinds => realmKinds;

        /// <summary>The names of the profiles.</summary>
        public IReadOnlyList<string> Profiles => profiles;

        internal byte[] HashBytes { get; }

        /// <summary>Finds an archetype by name, or throws <see cref="KeyNotFoundException"/>.</summary>
        public ArchetypeDef Archetype(string name) => Declaration.Find(archetypes, name, "archetype");

        /// <summary>Finds a command by name, or throws <see cref="KeyNotFoundException"/>.</summary>
        public CommandDef Command(string name) => Declaration.Find(commands, name, "command");

        /// <summary>Finds an event by name, or throws <see cref="KeyNotFoundException"/>.</summary>
        public EventDef Event(string name) => Declaration.Find(events, name, "event");

        /// <summary>Finds a group set by name, or throws <see cref="KeyNotFoundException"/>.</summary>
        public SetDef Set(string name) => Declaration.Find(groupSets, name, "group set");

        /// <summary>The catalog and its hash, for a cache. Read them back with <see cref="TryLoad"/>.</summary>
        public byte[] Save()
        {
            var writer = new Writer();
            writer.Raw(HashBytes);
            writer.Raw(encoded);
            // The server's hash is opaque, so it cannot tell a damaged copy from a good one.
            writer.Packed(Checksum(writer.Span), ChecksumBytes * 8);
            return writer.Span.ToArray();
        }

        /// <summary>Reads what <see cref="Save"/> wrote. False if it is damaged.</summary>
        public static bool TryLoad(ReadOnlySpan<byte> saved, [NotNullWhen(true)] out Catalog? catalog)
        {
            catalog = null;
            int end = saved.Length - ChecksumBytes;
            if (end < Protocol.HashBytes || end > Protocol.MaxServerBody) return false;
            if (Checksum(saved[..end]) != BinaryPrimitives.ReadUInt64LittleEndian(saved[end..])) return false;
            try
            {
                catalog = new Catalog(saved[..Protocol.HashBytes], saved[Protocol.HashBytes..end]);
                return true;
            }
            catch (ProtocolException)
            {
                return false;
            }
        }

        internal bool Matches(ReadOnlySpan<byte> hash, ReadOnlySpan<byte> sections) =>
            hash.SequenceEqual(HashBytes) && (sections.IsEmpty || sections.SequenceEqual(encoded));

        internal static ProtocolException Unsupported(string what) => new ProtocolException(
            DisconnectCause.Unsupported,
            $"The server's catalog needs {what}, which this SDK does not know. Update Kenning.Client.");

        // FNV-1a.
        private static ulong Checksum(ReadOnlySpan<byte> bytes)
        {
            ulong sum = 0xcbf29ce484222325;
            foreach (byte next in bytes) sum = (sum ^ next) * 0x100000001b3;
            return sum;
        }

        private static void Add<T>(List<T> items, T item, int limit = MaxItems)
        {
            Protocol.Require(items.Count < limit, "the catalog has too many items of one kind");
            items.Add(item);
        }

        private void ReadSection(uint tag, Reader section)
        {
            switch (tag)
            {
                case 1: ReadWorld(ref section); break;
                case 3: Add(archetypes, new ArchetypeDef(archetypes.Count, ref section)); break;
                case 5: Add(commands, new CommandDef(commands.Count, ref section)); break;
                case 7: Add(events, new EventDef(events.Count, ref section)); break;
                case 9: Add(groupSets, new SetDef(groupSets.Count, ref section), MaxGroupSets); break;
                case 11: Add(realmKinds, section.String()); break;
                case 13: Add(profiles, section.String()); break;
                case var _ when tag % 2 == 1: throw Unsupported($"section {tag}");
            }
        }

        private void ReadWorld(ref Reader section)
        {
            Protocol.Require(TickHz == 0, "the catalog has two World sections");
            TickHz = section.Below(1001, "the tick rate is over 1,000");
            (RequestRate, RequestDepth, GroupLimit) = (section.Var32(), section.Var32(), section.Var32());
            Protocol.Require(
                TickHz > 0 && RequestRate > 0 && RequestDepth > 0, "a rate or depth in the catalog is 0");
        }
    }
}
