using System;

namespace Kenning.Client
{
    /// <summary>
    /// An input that no owner state reflects yet. Its values are rounded as they travel, so they are the server's to
    /// the bit. They can be read for as long as it is pending.
    /// </summary>
    public readonly struct PendingInput
    {
        internal PendingInput(MadeInput made, bool isReplay) =>
            (Made, Number, IsReplay) = (made, made.Number, isReplay);

        /// <summary>What sending it gave.</summary>
        public long Number { get; }

        /// <summary>
        /// Whether a <see cref="Prediction{TState}"/> has stepped through it before. Play a sound only if it has not.
        /// </summary>
        public bool IsReplay { get; }

        /// <summary>Which command it is.</summary>
        public CommandDef Info => Made.Info;

        internal MadeInput Made { get; }

        internal Columns Values => Made.Number == Number
            ? Made.Values
            : throw new InvalidOperationException($"Input {Number} is no longer pending, and its values are gone.");

        /// <summary>The value of a field. <see cref="FieldKind"/> says what <typeparamref name="T"/> must be.</summary>
        /// <exception cref="ArgumentException">There is no such field, or it has another type.</exception>
        /// <exception cref="InvalidOperationException">A later input has taken its place.</exception>
        public T Get<T>(int field) => Values.Get<T>(field, 0);

        /// <summary>The same, by the field's name.</summary>
        public T Get<T>(string field) => Get<T>(Info.Field(field).Index);
    }

    /// <summary>What is kept of a pending input. A later one of the same command uses it again.</summary>
    internal sealed class MadeInput
    {
        private readonly Writer encoded = new Writer();
        private Columns? values;

        public MadeInput(CommandDef info) => Info = info;

        public CommandDef Info { get; }

        public long Number { get; private set; }

        public long AppliedTick { get; set; }

        public double DrawnTick { get; set; }

        public double Due { get; set; }

        /// <summary>The steering before it, in ticks.</summary>
        public double Steered { get; set; }

        public ReadOnlySpan<byte> Encoded => encoded.Span;

        /// <summary>One row, decoded when it is first read, since a string allocates.</summary>
        public Columns Values
        {
            get
            {
                values ??= new Columns(Info);
                if (values.Count > 0) return values;
                var reader = new Reader(Encoded);
                values.ReadRow(ref reader);
                return values;
            }
        }

        public void Begin(long number, ReadOnlySpan<byte> fields)
        {
            Number = number;
            encoded.Clear();
            encoded.Raw(fields);
            values?.Clear();
        }
    }
}
