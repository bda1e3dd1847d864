using Kenning.Client;

using var client = new Connection(new Uri(args[0]));
client.FrameApplied += store =>
{
    foreach (Table table in store.Tables)
    {
        foreach (uint id in table.Entered) Console.WriteLine($"{table.Archetype.Name} {id} entered");
    }
};

Disconnect end = await client.RunAsync();
Console.WriteLine(end.Message);
