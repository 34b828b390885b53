// Gives a position the stops that it lacks. Some servers refuse or drop those that come with an order.

#define STOP_ATTEMPTS      3
#define STOP_RETRY_SECONDS 5

bool LacksStopLoss(const SymbolRecord &symbol, const Holding &holding)
  {
   return symbol.member.stop_loss_percent > 0.0 && holding.stop_loss == 0.0;
  }

bool LacksTakeProfit(const SymbolRecord &symbol, const Holding &holding)
  {
   return symbol.member.take_profit_percent > 0.0 && holding.take_profit == 0.0;
  }

bool IsPastItsStop(const SymbolRecord &symbol, const Holding &holding, const MqlTick &tick)
  {
   double loss = holding.is_long ? holding.price - tick.bid : tick.ask - holding.price;
   return loss >= holding.price * symbol.member.stop_loss_percent / 100.0;
  }

uint SendStops(SymbolRecord &symbol, const Holding &holding, const MqlTick &tick)
  {
   MqlTradeRequest request;
   MqlTradeResult result;
   ZeroMemory(request);
   ZeroMemory(result);
   request.action = TRADE_ACTION_SLTP;
   request.symbol = symbol.name;
   request.magic = (ulong)InpMagic;
   request.position = holding.ticket;
   request.sl = LacksStopLoss(symbol, holding) ? StopLossFor(symbol, holding.is_long, holding.price, tick) : holding.stop_loss;
   request.tp = LacksTakeProfit(symbol, holding)
                ? TakeProfitFor(symbol, holding.is_long, holding.price, tick) : holding.take_profit;
   if(!OrderSend(request, result))
      Refuse(symbol, tick, "stops not set (" + IntegerToString(result.retcode) + ")");
   return result.retcode;
  }

// False if a position cannot have its stop loss, so that it must be closed.
bool ProtectPositions(SymbolRecord &symbol)
  {
   MqlTick tick;
   if(InpSignalsOnly || !ReadQuote(symbol, tick) || (long)tick.time < symbol.protect_at || !ReadPositions(symbol))
      return true;
   symbol.protect_at = (long)tick.time + LONGEST_PAUSE_SECONDS;
   bool refused = false;
   bool overrun = false;
   for(int index = 0; index < ArraySize(symbol.held); index++)
     {
      bool bare = LacksStopLoss(symbol, symbol.held[index]);
      if(!bare && !LacksTakeProfit(symbol, symbol.held[index]))
         continue;
      uint code = SendStops(symbol, symbol.held[index], tick);
      if(bare && IsPastItsStop(symbol, symbol.held[index], tick))
         overrun = true;
      else
         if(bare && LastingRefusal(code) != "")
            refused = true;
     }
   if(overrun)
      Refuse(symbol, tick, "a position without a stop loss is past its level");
   symbol.stop_refusals = refused ? symbol.stop_refusals + 1 : 0;
   if(symbol.stop_refusals >= STOP_ATTEMPTS)
      symbol.stops_refused = true;
   else
      if(refused)
         symbol.protect_at = (long)tick.time + STOP_RETRY_SECONDS;
   return !overrun && !symbol.stops_refused;
  }
