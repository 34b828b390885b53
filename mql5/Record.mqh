// All that the EA knows of one symbol. Every function that needs any of it takes the record by reference.

struct Holding
  {
   ulong             ticket;
   long              identifier;
   long              time;
   bool              is_long;
   double            lots;
   double            price;
   double            stop_loss;
   double            take_profit;
   double            profit;
  };

struct Lifetime
  {
   ENUM_TIMEFRAMES   timeframe;
   int               bars;
   bool              ends_before_weekend;
  };

struct Claim
  {
   long              identifier; // of the position; 0 for an order
   long              becomes;    // the identifier of the position that the order opens; 0 if that is not known
   bool              is_long;
   double            lots;       // as last seen, or what the order has yet to open
   long              until;      // the latest time at which the order can have filled
   Lifetime          lifetime;
  };

// A magic number whose positions no chart has been trading.
struct Stray
  {
   long              magic;
   long              since;
   bool              announced;
  };

// Saved as it stands, so its fields stay in this order.
struct Progress
  {
   long              first_run;      // when the EA first ran here; older deals are not its business
   ulong             last_deal;      // the newest deal that has been logged or passed over
   long              last_deal_time;
   long              bar;            // open time of the bar being worked on
   bool              decided;
   bool              working;        // the target has not been reached yet
   int               long_units;
   int               short_units;
   bool              may_buy;        // whether longs may still be opened in this bar
   bool              may_sell;
   bool              in_flight;      // an order is out, and the positions do not show it yet
   double            expected_long_lots;
   double            expected_short_lots;
   double            requested_bid;  // the quote at the last order
   double            requested_ask;
  };

// Saved as it stands.
struct Sizes
  {
   double            long_lots;          // the target, which sizing by risk keeps apart from its units
   double            short_lots;
   double            earlier_long_units; // held when this bar was decided
   double            earlier_short_units;
  };

struct SymbolRecord
  {
   string            name;               // the broker's; the model's while the broker lists none
   bool              listed;
   Member            member;

   // The last quote
   MqlTick           tick;
   long              quoted_at;          // when it came, by TimeTradeServer
   bool              has_news;           // it has not been acted on
   bool              is_due;             // the present event works on this symbol

   // The broker's terms
   double            point;
   int               digits;
   double            unit_lots;
   int               max_units;
   double            max_spread_points;  // 0 for no limit
   string            context[];

   // Start-up
   bool              stays;              // whatever its fault
   bool              holds;              // when last seen, it had positions on this account or an order out
   string            fault;              // why the EA may not trade it
   string            charge_fault;       // why its positions are not this chart's
   string            alerted;            // the cause last said aloud
   int               lock;
   bool              saves_state;        // not while the file is another chart's, or damaged
   bool              ran_here;           // before this start

   // The model
   long              graph;
   string            graph_fault;
   string            run_fault;          // of the last run
   long              behind_since;       // since when the chart's history has been behind the ticks
   string            history_fault;      // of the last attempt to decide
   long              history_fault_since;
   long              rests_until;        // by TimeTradeServer

   // Positions
   Holding           held[];
   Claim             claims[];           // those of the EA's own magic number
   bool              foreign_position;   // on a netting account, where any order of ours would change it
   bool              unclaimed_position; // with our magic number, and not opened by this terminal
   Stray             strays[];
   long              guard_at;

   // Orders
   Progress          progress;
   Sizes             sizes;
   string            size_fault;         // of the last position to be sized
   bool              said_too_small;     // that the deposit is, for the least lot
   bool              cuts_back;          // what is held beyond the target is closed at once, at any hour
   bool              has_surplus;        // and something is
   long              waiting_since;
   long              overdue_since;
   long              live_since;         // since when the terminal has listed an order of ours
   long              retry_at;
   int               failures;           // in a row
   string            rejection;          // why its orders fail, until one is accepted
   bool              without_stops;      // the server has refused this order with its stops

   // Stops
   long              protect_at;         // when the positions' stops are next looked at
   int               stop_refusals;      // in a row
   bool              stops_refused;      // until the EA starts again

   // The log
   string            unwritten;          // rows wait here while a spreadsheet holds the file
   string            refusals;           // those of this bar
   string            status;
  };

// Only for a record that has just been made, whose arrays are empty. A zeroed string is NULL, which is not "".
void NameRecord(SymbolRecord &symbol, const string name)
  {
   ZeroMemory(symbol);
   symbol.name = name;
   symbol.member.symbol = "";
   symbol.member.name = "";
   symbol.member.rollover_end = LATEST_ROLLOVER_END;
   symbol.lock = INVALID_HANDLE;
   symbol.graph = INVALID_HANDLE;
   symbol.fault = "";
   symbol.charge_fault = "";
   symbol.history_fault = "";
   symbol.size_fault = "";
   symbol.rejection = "";
   symbol.alerted = "";
   symbol.graph_fault = "";
   symbol.run_fault = "";
   symbol.unwritten = "";
   symbol.refusals = "";
   symbol.status = "";
  }

// The model's symbols come first among the records. The rest only close positions that an earlier model has left.
bool IsMember(const SymbolRecord &symbol)
  {
   return symbol.member.symbol != "";
  }
