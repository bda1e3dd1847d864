using System;

namespace Kenning.Client
{
    // What the server's datagrams do, and the client's answer to them.
    public sealed partial class ClientCore
    {
        private readonly Writer outgoingDatagram = new Writer();

        /// <summary>
        /// Whether motions, smooth fields and owner state are coming in datagrams. The server decides, by whether they
        /// get through both ways.
        /// </summary>
        public bool UsesDatagrams => frames?.Receipts.Base > 0;

        /// <summary>
        /// Takes one whole datagram from the same link as the stream's. They may be lost, repeated or reordered, but
        /// not damaged. Bad input ends the link, as on the stream.
        /// </summary>
        public void ReceiveDatagram(ReadOnlySpan<byte> datagram, double now) => ReceiveDatagram(datagram, now, now);

        /// <summary>The same, for one that has waited since <paramref name="arrivedAt"/>.</summary>
        public void ReceiveDatagram(ReadOnlySpan<byte> datagram, double now, double arrivedAt)
        {
            CheckTime(arrivedAt);
            Enter(now);
            ApplyDatagram(datagram, now, Math.Min(arrivedAt, now));
            callbacks.Rethrow();
        }

        /// <summary>
        /// The next datagram to send now, or nothing. Call it after <see cref="TakeOutgoing"/>, until it is empty. It
        /// is valid until the next call on this client, and can be dropped if it cannot be sent at once.
        /// </summary>
        public ReadOnlySpan<byte> TakeDatagram(double now)
        {
            CheckTime(now);
            if (frames == null) return default;
            outgoingDatagram.Clear();
            bool isOwed = frames.Receipts.IsOwed;
            if (isOwed)
            {
                frames.Receipts.Write(body, Store, now);
                outgoingDatagram.Bytes(body.Span);
            }

            InputQueue inputs = session!.Inputs;
            if (UsesDatagrams && (isOwed || inputs.HasUnsent)) inputs.Write(outgoingDatagram, body, repeats: true);
            return outgoingDatagram.Span;
        }

        private void ApplyDatagram(ReadOnlySpan<byte> datagram, double now, double arrivedAt)
        {
            if (!options.Datagrams || !HasLink) return;
            heardAt = now;
            if (frames == null) return;
            try
            {
                var reader = new Reader(datagram);
                if (!frames.Receipts.TryTake(ref reader, arrivedAt, out DatagramHeader header)) return;
                session!.Clock.Sample(header.Tick, arrivedAt);
                session.Paths.Hear(header.Tick);
                if (!header.IsBeat) OnPiece(header, reader.Rest, now);
            }
            catch (ProtocolException error)
            {
                EndLink(new Disconnect(error.Cause, error.Message));
            }
        }

        private void OnPiece(in DatagramHeader header, ReadOnlySpan<byte> blocks, double now)
        {
            replies.Clear();
            timeline?.RequireRoom(blocks.Length);
            Store.ApplyDatagram(header, blocks, replies);
            Protocol.RequireWithin(
                Store.KeptBytes, options.MaxDatagramBytes, "bytes of datagrams waiting for a frame (MaxDatagramBytes)");
            timeline?.Add(header, blocks);
            Report(now);
        }

        private void OnBase(FrameStream stream, long newBase, double arrivedAt)
        {
            stream.Receipts.Base = newBase;
            Store.ForgetDatagrams();
            timeline?.ForgetDatagrams();
            if (newBase != 0) return;
            unacknowledged ??= (stream.TickAfter(0), arrivedAt);
            session!.Inputs.Resend();
        }
    }
}
