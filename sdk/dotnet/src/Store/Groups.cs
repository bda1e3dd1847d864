using System;
using System.Linq;

namespace Kenning.Client
{
    /// <summary>What happened to a group.</summary>
    public enum GroupChangeKind
    {
        /// <summary>Every member is held.</summary>
        Complete,
        /// <summary>It is no longer known to be whole, though its members stay.</summary>
        Withdrawn,
        /// <summary>The session no longer holds it.</summary>
        Released,
    }

    /// <summary>A change to one group.</summary>
    public readonly struct GroupChange
    {
        internal GroupChange(GroupChangeKind kind, SetDef set, long key) => (Kind, Set, Key) = (kind, set, key);

        /// <summary>What happened.</summary>
        public GroupChangeKind Kind { get; }

        /// <summary>The group's set.</summary>
        public SetDef Set { get; }

        /// <summary>The group's key.</summary>
        public long Key { get; }
    }

    /// <summary>Which groups the client has whole. Spans are valid until the next frame.</summary>
    public sealed class Groups
    {
        private const byte LeftOutChange = 3;

        private readonly Growable<GroupChange> changes = new Growable<GroupChange>();
        private readonly int limit;
        private SetState[] sets = Array.Empty<SetState>();
        private int completeCount;

        internal Groups(int limit) => this.limit = limit;

        /// <summary>The last frame's changes, as they came, harmless ones included.</summary>
        public ReadOnlySpan<GroupChange> Changes => changes.Span;

        /// <summary>
        /// How often in this session a group was completed that was already complete. That is harmless.
        /// </summary>
        public long RepeatedCompletions(SetDef set) => StateOf(set).RepeatedCompletions;

        /// <summary>Whether every member of a group is held.</summary>
        public bool IsComplete(SetDef set, long key) => StateOf(set).Keys.Items.ContainsKey(key);

        /// <summary>
        /// The keys of a set's complete groups, rising: as signed or as unsigned, whichever its keys are.
        /// </summary>
        public ReadOnlySpan<long> Complete(SetDef set)
        {
            SetState state = StateOf(set);
            if (state.IsSorted) return state.Sorted.Span;

            // With the top bit flipped, unsigned keys sort as signed ones.
            long flip = set.IsSigned ? 0 : long.MinValue;
            state.Sorted.Clear();
            foreach (long key in state.Keys.Items.Keys) state.Sorted.Add(key ^ flip);
            Array.Sort(state.Sorted.Segment.Array!, 0, state.Sorted.Count);
            foreach (ref long key in state.Sorted.Span) key ^= flip;
            state.IsSorted = true;
            return state.Sorted.Span;
        }

        /// <summary>How many regions in reach the group limit keeps out.</summary>
        public ulong LeftOut(SetDef set) => StateOf(set).LeftOut;

        internal void Declare(Catalog catalog) => sets = catalog.Sets.Select(set => new SetState(set)).ToArray();

        internal void Read(ref Reader reader)
        {
            while (reader.HasMore)
            {
                (byte change, uint set, ulong value) = (reader.U8(), reader.Var32(), reader.Var64());
                if (change > LeftOutChange) continue;
                Protocol.Require(set < sets.Length, "a group set is not in the catalog");
                if (change == LeftOutChange) sets[set].LeftOut = value;
                else Apply(sets[set], (GroupChangeKind)change, (long)value);
            }
        }

        internal void ForgetChanges() => changes.Clear();

        internal void MarkIncomplete()
        {
            foreach (SetState state in sets)
            {
                state.Keys.Clear();
                state.IsSorted = false;
            }

            completeCount = 0;
        }

        internal void Clear()
        {
            MarkIncomplete();
            foreach (SetState state in sets) state.LeftOut = 0;
        }

        internal void EndSession()
        {
            foreach (SetState state in sets) state.RepeatedCompletions = 0;
        }

        private void Apply(SetState state, GroupChangeKind kind, long key)
        {
            if (kind != GroupChangeKind.Complete)
            {
                if (state.Keys.Items.Remove(key)) completeCount--;
            }
            else if (state.Keys.Items.ContainsKey(key))
            {
                state.RepeatedCompletions++;
            }
            else
            {
                Protocol.RequireWithin(++completeCount, limit, "complete groups (MaxEntities)");
                state.Keys.Put(key, true);
            }

            changes.Add(new GroupChange(kind, state.Set, key));
            state.IsSorted = false;
        }

        private SetState StateOf(SetDef set)
        {
            if (set == null) throw new ArgumentNullException(nameof(set));
            if (set.Index < sets.Length && sets[set.Index].Set == set) return sets[set.Index];
            throw new ArgumentException($"{set} is from another catalog.", nameof(set));
        }

        private sealed class SetState
        {
            public readonly SetDef Set;
            public readonly Map<long, bool> Keys = new Map<long, bool>(SeededComparer.Instance);
            public readonly Growable<long> Sorted = new Growable<long>();
            public bool IsSorted;
            public ulong LeftOut;
            public long RepeatedCompletions;

            public SetState(SetDef set) => Set = set;
        }
    }
}
