using System.Collections.Generic;

namespace Kenning.Client
{
    /// <summary>What outlives a lost link, and ends with the session.</summary>
    internal sealed class Session
    {
        private readonly double? fixedDelay;

        public Session(Welcome welcome, double? fixedDelay, Queue<CommandResult> settledCommands, double now)
        {
            (Welcome, this.fixedDelay) = (welcome, fixedDelay);
            MeetServer(0, now);
            Commands = new CommandQueue(settledCommands);
            Requests = new RequestQueue(welcome.Catalog, now);
        }

        /// <summary>The latest one, whose resume token is the one to use.</summary>
        public Welcome Welcome { get; private set; }

        public Clock Clock { get; private set; } = null!;

        public Paths Paths { get; private set; } = null!;

        public LinkQuality? Quality { get; set; }

        /// <summary>The render tick that the game last read, and when.</summary>
        public (double Tick, double At)? Shown { get; set; }

        public CommandQueue Commands { get; }

        public InputQueue Inputs { get; private set; } = null!;

        public RequestQueue Requests { get; }

        /// <summary>When the grace period ends, while the link is lost.</summary>
        public double? ExpiresAt { get; private set; }

        /// <summary>When the server may give the session up, having noticed a silence before the client did.</summary>
        public double? AtRiskFrom { get; private set; }

        /// <summary>Starts the grace period, which failed attempts do not extend. False if there is none.</summary>
        public bool TrySuspend(double heardAt, double now)
        {
            AtRiskFrom ??= heardAt + Welcome.GraceSeconds;
            ExpiresAt ??= now + Welcome.GraceSeconds;
            return Welcome.ResumeToken.Length > 0 && Welcome.GraceSeconds > 0;
        }

        public void Resume(Welcome welcome, double now)
        {
            Catalog before = Welcome.Catalog;
            Protocol.Require(welcome.IsMoved || welcome.Catalog == before, "a resumed session has another catalog");
            Protocol.Require(
                welcome.NextCommand <= Commands.Next && welcome.NextRequest <= Requests.Next,
                "a resumed session has had commands or requests that were never sent");
            (Welcome, ExpiresAt, AtRiskFrom) = (welcome, null, null);
            // Any hitch while the client was away went unannounced.
            Clock.SampleAfterHitch(welcome.Tick, now);
            Commands.ResendFrom(welcome.NextCommand);
            Requests.ResendFrom(welcome.NextRequest);
            Inputs.Forget();
            if (!welcome.IsMoved) return;
            MeetServer(Inputs.Last, now);
            Commands.Move(before, welcome);
            Requests.Move(before, welcome.Catalog, now);
        }

        public void Settle(in Reply reply, double now)
        {
            switch (reply.Kind)
            {
                case ReplyKind.CommandRefused:
                    Commands.Settle(reply.Sequence, CommandOutcome.Refused, (Refusal)reply.Code);
                    break;
                case ReplyKind.CommandsApplied:
                    Commands.SettleThrough(reply.Sequence, CommandOutcome.Applied);
                    break;
                case ReplyKind.InputsApplied:
                    Inputs.SettleThrough(reply.Sequence, (sbyte)reply.Code);
                    break;
                case ReplyKind.RequestRefused:
                    Requests.Refuse(reply.Sequence, reply.Code, now);
                    break;
                case ReplyKind.Answer:
                    Requests.Answer(reply.Sequence, reply.Code);
                    break;
            }
        }

        public void End()
        {
            Commands.SettleThrough(long.MaxValue, CommandOutcome.Dropped);
            Requests.DropAll();
        }

        /// <summary>Starts on all that goes by one server's ticks.</summary>
        private void MeetServer(long lastInput, double now)
        {
            Clock = new Clock(Welcome.Catalog.TickHz, fixedDelay, Welcome.Tick, now);
            Paths = new Paths(Welcome.Catalog.TickHz, fixedDelay);
            Inputs = new InputQueue(Welcome.Catalog, lastInput);
            (Quality, Shown) = (null, null);
        }
    }
}
