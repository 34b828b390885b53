// What the model says of each of its symbols. Model.mqh has an array for each field.

struct Member
  {
   string            symbol;             // as it was trained; "" for a symbol that the model does not trade
   string            name;               // the start of its graph's hash
   string            pair;               // its two currencies, if its name spells them
   int               digits;
   double            contract_size;

   double            lot;
   int               max_units;
   double            least_move_percent; // of the price; no position is sized for a smaller usual move
   int               max_spread_points;
   int               lifetime_bars;
   bool              close_before_weekend;
   double            stop_loss_percent;
   double            take_profit_percent;
   int               rollover_end;       // seconds of the day on the trading clock

   int               window;
   string            context;            // names with commas
   int               context_count;
   int               peer_count;         // none, or all the other symbols
   bool              reads_account;
   int               graph_start;        // in PolicyGraphs
   int               graph_bytes;
   int               checks_start;       // in CheckValues
   int               check_count;
  };

int MemberCount()
  {
   return ArraySize(MEMBER_SYMBOL);
  }

bool IsPortfolio()
  {
   return MemberCount() > 1;
  }

void DescribeMember(const int index, Member &member)
  {
   member.symbol = MEMBER_SYMBOL[index];
   member.name = MEMBER_NAME[index];
   member.pair = MEMBER_PAIR[index];
   member.digits = MEMBER_DIGITS[index];
   member.contract_size = MEMBER_CONTRACT_SIZE[index];
   member.lot = MEMBER_LOT[index];
   member.max_units = MEMBER_MAX_UNITS[index];
   member.least_move_percent = MEMBER_LEAST_MOVE_PERCENT[index];
   member.max_spread_points = MEMBER_MAX_SPREAD_POINTS[index];
   member.lifetime_bars = MEMBER_LIFETIME_BARS[index];
   member.close_before_weekend = MEMBER_CLOSE_BEFORE_WEEKEND[index];
   member.stop_loss_percent = MEMBER_STOP_LOSS_PERCENT[index];
   member.take_profit_percent = MEMBER_TAKE_PROFIT_PERCENT[index];
   member.rollover_end = MEMBER_ROLLOVER_END[index];
   member.window = MEMBER_WINDOW[index];
   member.context = MEMBER_CONTEXT[index];
   member.context_count = MEMBER_CONTEXT_COUNT[index];
   member.peer_count = MEMBER_PEER_COUNT[index];
   member.reads_account = MEMBER_READS_ACCOUNT[index];
   member.graph_start = MEMBER_GRAPH_START[index];
   member.graph_bytes = MEMBER_GRAPH_BYTES[index];
   member.checks_start = MEMBER_CHECKS_START[index];
   member.check_count = MEMBER_CHECK_COUNT[index];
  }
