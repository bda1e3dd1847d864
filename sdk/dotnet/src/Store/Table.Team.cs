using System;
using System.Diagnostics.CodeAnalysis;

namespace Kenning.Client
{
    // The fields that only some holders are sent.
    public sealed partial class Table
    {
        // Null unless the archetype has a team field.
        private readonly TeamFields? team;

        /// <summary>Whether a row's team fields are present. They arrive and are cleared all together.</summary>
        public bool HasTeamFields(int row)
        {
            Checked(row);
            return team != null && team.IsPresent(row);
        }

        /// <summary>
        /// One row's value of a team field, or of any that all are sent. False while a team field is absent, which
        /// is not the same as zero. <see cref="FieldKind"/> says what <typeparamref name="T"/> must be.
        /// </summary>
        /// <exception cref="ArgumentException">
        /// There is no such row or field, the field has another type, or no holder is sent it.
        /// </exception>
        public bool TryGet<T>(int row, int field, [MaybeNullWhen(false)] out T value)
        {
            bool isTeam = Archetype.Fields[columns.Checked(field)].Audience == Audience.Team;
            if (isTeam) return team!.TryGet(Checked(row), field, out value);
            value = columns.Get<T>(field, Checked(row));
            return true;
        }

        /// <summary>The same, by the field's name.</summary>
        public bool TryGet<T>(int row, string field, [MaybeNullWhen(false)] out T value) =>
            TryGet(row, IndexOf(field), out value);

        internal void ReadTeamRecord(ref Reader reader, int row)
        {
            Protocol.Require(team != null, "an entity with no team fields has a team record");
            MarkUpdated(row, team!.Read(ref reader, row, store.Items, ids[row]), default);
        }
    }
}
