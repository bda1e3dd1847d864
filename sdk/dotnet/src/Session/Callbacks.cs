using System;
using System.Runtime.ExceptionServices;

namespace Kenning.Client
{
    /// <summary>
    /// Runs the application's handlers, and holds an exception back until the client's state is whole again.
    /// </summary>
    internal sealed class Callbacks
    {
        private ExceptionDispatchInfo? thrown;
        private int depth;

        public bool IsRunning => depth > 0;

        public void Raise(Handlers<Action> handlers)
        {
            foreach (Delegate handler in handlers.All) Run(static action => action(), (Action)handler);
        }

        public void Raise<T>(Handlers<Action<T>> handlers, T argument)
        {
            foreach (Delegate handler in handlers.All) Run((Action<T>)handler, argument);
        }

        public void Rethrow()
        {
            if (IsRunning || thrown == null) return;
            ExceptionDispatchInfo first = thrown;
            thrown = null;
            first.Throw();
        }

        private void Run<T>(Action<T> handler, T argument)
        {
            depth++;
            try
            {
                handler(argument);
            }
            catch (Exception exception)
            {
                thrown ??= ExceptionDispatchInfo.Capture(exception);
            }
            finally
            {
                depth--;
            }
        }
    }
}
