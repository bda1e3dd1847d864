using System;
using Kenning.Client.Binding;

namespace Kenning.Client
{
    // What the server's messages do.
    public sealed partial class ClientCore
    {
        private readonly MessageSplitter splitter = new MessageSplitter();

        // One frame's worth.
        private readonly Growable<Reply> replies = new Growable<Reply>();

        // Null until this link's Welcome has been accepted.
        private FrameStream? frames;

        /// <summary>
        /// Takes the next bytes from the link, cut anywhere. Bad input never throws: it ends the link, with a
        /// <see cref="Disconnect"/> that says what was wrong. Bytes that come when there is no link are ignored.
        /// </summary>
        public void Receive(ReadOnlySpan<byte> bytes, double now) => Receive(bytes, now, now);

        /// <summary>
        /// The same, for bytes that have waited since <paramref name="arrivedAt"/>, as for the next game frame. The
        /// wait then counts neither as jitter nor as part of the round trip.
        /// </summary>
        public void Receive(ReadOnlySpan<byte> bytes, double now, double arrivedAt)
        {
            CheckTime(arrivedAt);
            Enter(now);
            ApplyMessages(bytes, now, Math.Min(arrivedAt, now));
            callbacks.Rethrow();
        }

        /// <summary>Takes several reads in one call, so that a handler that throws costs none of them.</summary>
        internal void Receive(Inbox inbox, double now)
        {
            Enter(now);
            ReadOnlySpan<byte> bytes = inbox.Bytes;
            foreach ((int length, double arrivedAt, bool isDatagram) in inbox.Reads)
            {
                if (isDatagram) ApplyDatagram(bytes.Slice(0, length), now, arrivedAt);
                else ApplyMessages(bytes.Slice(0, length), now, arrivedAt);
                bytes = bytes.Slice(length);
            }

            callbacks.Rethrow();
        }

        private void ApplyMessages(ReadOnlySpan<byte> bytes, double now, double arrivedAt)
        {
            if (!bytes.IsEmpty) heardAt = now;
            try
            {
                while (HasLink && splitter.TryNext(ref bytes, out ReadOnlySpan<byte> message))
                {
                    OnMessage(message, now, arrivedAt);
                }
            }
            catch (ProtocolException error)
            {
                EndLink(new Disconnect(error.Cause, error.Message));
            }
        }

        private void OnMessage(ReadOnlySpan<byte> message, double now, double arrivedAt)
        {
            var reader = new Reader(message);
            var type = (ServerMessage)reader.U8();
            switch (type)
            {
                case ServerMessage.Welcome:
                    OnWelcome(ref reader, arrivedAt);
                    break;
                case ServerMessage.Ping:
                    RequireWelcome();
                    OnPing(ref reader, session!.Clock, arrivedAt);
                    break;
                case ServerMessage.Heartbeat:
                    long tick = RequireWelcome().TickAfter(reader.Var53());
                    session!.Clock.Sample(tick, arrivedAt);
                    session.Paths.Hear(tick);
                    break;
                case ServerMessage.Datagrams:
                    OnBase(RequireWelcome(), reader.Var53(), arrivedAt);
                    break;
                case ServerMessage.Close:
                    EndLink(Disconnect.ReadClose(ref reader));
                    break;
                case ServerMessage.Part or ServerMessage.LastPart:
                    ReadOnlySpan<byte> joined = RequireWelcome().Join(message.Slice(1), type == ServerMessage.LastPart);
                    if (type == ServerMessage.LastPart) OnFrame(joined, now, arrivedAt);
                    break;
                case >= ServerMessage.FirstFrame:
                    OnFrame(message, now, arrivedAt);
                    break;
            }
        }

        private FrameStream RequireWelcome() =>
            frames ?? throw new ProtocolException("a ping, a heartbeat, a base or a frame comes before Welcome");

        private void OnWelcome(ref Reader reader, double arrivedAt)
        {
            Protocol.Require(State == ClientState.Greeting, "there is a second Welcome");
            Welcome.ReadVersion(ref reader);
            // The server has a session from here on, so a refusal below is followed by a Goodbye.
            State = ClientState.Open;
            var welcome = new Welcome(ref reader, cachedCatalog);
            if (!welcome.IsResumed) EndSession();
            if (State == ClientState.Stopped) return;
            if (options.ExpectedCatalogHash is string expected && expected != welcome.Catalog.Hash)
            {
                throw new ProtocolException(
                    DisconnectCause.SchemaMismatch,
                    $"The server's catalog is {welcome.Catalog.Hash}, but this client was built for {expected}. "
                    + "Update the older.");
            }

            if (options.BuiltFor is Catalog mine && Bridge.Obstacle(mine, welcome.Catalog) is string obstacle)
            {
                throw new ProtocolException(DisconnectCause.SchemaMismatch, obstacle);
            }

            if (welcome.IsResumed)
            {
                Protocol.Require(session != null, "a session is resumed that the client did not have");
                session!.Resume(welcome, arrivedAt);
                footprint.Resend();
                if (welcome.IsMoved)
                {
                    cachedCatalog = welcome.Catalog;
                    Store.Move(welcome.Catalog, session.Paths);
                    timeline?.MoveSession(session);
                }
            }
            else
            {
                cachedCatalog = welcome.Catalog;
                session = new Session(welcome, options.FixedDelay, settledCommands, arrivedAt);
                Store.StartSession(welcome.Catalog, session.Paths);
                timeline?.StartSession(session);
            }

            frames = new FrameStream(welcome.Tick, welcome.MaxFrame, options.MaxFrameBytes);
            backoff.Reset();
            callbacks.Raise(onWelcomed, welcome.IsResumed);
            if (!welcome.IsMoved || !HasLink) return;
            callbacks.Raise(onFrameApplied, Store);
            ReportCommands();
        }

        private void OnPing(ref Reader reader, Clock clock, double arrivedAt)
        {
            const byte AfterHitch = 1, HasMeasure = 2;
            (long tick, byte flags) = (reader.Var53(), reader.U8());
            if ((flags & HasMeasure) != 0)
            {
                var quality = new LinkQuality(ref reader);
                session!.Quality = quality;
                clock.SetRoundTrip(quality.RoundTrip);
            }

            if ((flags & AfterHitch) != 0) clock.SampleAfterHitch(tick, arrivedAt);
            else if (!UsesDatagrams) clock.Sample(tick, arrivedAt);
            unacknowledged = (tick, arrivedAt);
        }

        private void OnFrame(ReadOnlySpan<byte> frame, double now, double arrivedAt)
        {
            var reader = new Reader(frame);
            FrameHeader header = RequireWelcome().ReadHeader(ref reader);
            ulong? realmBefore = Store.Realm?.Id;
            replies.Clear();
            ReadOnlySpan<byte> content = reader.Rest;
            timeline?.RequireRoom(content.Length);
            session!.Paths.Hear(header.Tick);
            Store.Apply(header, ref reader, replies);
            timeline?.Add(header, content);

            if (realmBefore != null && realmBefore != Store.Realm?.Id) footprint.Forget();
            // Beside datagrams, a frame that was sent again would look like jitter.
            if (header.IsReset || !UsesDatagrams) session.Clock.Sample(header.Tick, arrivedAt);
            if (header.IsReset) session.Clock.StartView(Store.View.Cadence);
            if (UsesDatagrams)
            {
                frames!.Receipts.IsOwed = true;
                if (header.IsReset) frames.Receipts.Base = header.Tick;
            }
            else unacknowledged = (header.Tick, arrivedAt);

            Report(now);
        }

        /// <summary>Acts on the replies of a frame or a datagram that is now whole, and runs the handlers.</summary>
        private void Report(double now)
        {
            foreach (Reply reply in replies.Span) session!.Settle(reply, now);
            callbacks.Raise(onFrameApplied, Store);
            ReportCommands();
            foreach (Reply reply in replies.Span)
            {
                if (reply.Kind == ReplyKind.InputRefused && HasLink)
                {
                    callbacks.Raise(onInputRefused, (Refusal)reply.Code);
                }

                if (reply.Kind != ReplyKind.FootprintRefused || !HasLink) continue;
                if ((Refusal)reply.Code == Refusal.Rate) footprint.Resend();
                callbacks.Raise(onFootprintRefused, (Refusal)reply.Code);
            }
        }
    }
}
