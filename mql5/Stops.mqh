// Gives a position the stops that it lacks. Some servers refuse or drop those that come with an order.

#define STOP_ATTEMPTS      3
#define STOP_RETRY_SECONDS 5

int  g_stop_refusals = 0;     // in a row
bool g_stops_refused = false; // until the EA starts again

bool LacksStopLoss(const Holding &holding)
  {
   return MODEL_STOP_LOSS_PERCENT > 0.0 && holding.stop_loss == 0.0;
  }

bool LacksTakeProfit(const Holding &holding)
  {
   return MODEL_TAKE_PROFIT_PERCENT > 0.0 && holding.take_profit == 0.0;
  }

bool IsPastItsStop(const Holding &holding, const MqlTick &tick)
  {
   double loss = holding.is_long ? holding.price - tick.bid : tick.ask - holding.price;
   return loss >= holding.price * MODEL_STOP_LOSS_PERCENT / 100.0;
  }

uint SendStops(const Holding &holding, const MqlTick &tick)
  {
   MqlTradeRequest request;
   MqlTradeResult result;
   ZeroMemory(request);
   ZeroMemory(result);
   request.action = TRADE_ACTION_SLTP;
   request.symbol = _Symbol;
   request.magic = (ulong)InpMagic;
   request.position = holding.ticket;
   request.sl = LacksStopLoss(holding) ? StopLossFor(holding.is_long, holding.price, tick) : holding.stop_loss;
   request.tp = LacksTakeProfit(holding) ? TakeProfitFor(holding.is_long, holding.price, tick) : holding.take_profit;
   if(!OrderSend(request, result))
      Refuse(tick, "stops not set (" + IntegerToString(result.retcode) + ")");
   return result.retcode;
  }

// False if a position cannot have its stop loss, so that it must be closed.
bool ProtectPositions(const MqlTick &tick)
  {
   if(InpSignalsOnly || (long)tick.time < g_protect_at || !ReadPositions())
      return true;
   g_protect_at = (long)tick.time + LONGEST_PAUSE_SECONDS;
   bool refused = false;
   bool overrun = false;
   for(int index = 0; index < ArraySize(g_held); index++)
     {
      bool bare = LacksStopLoss(g_held[index]);
      if(!bare && !LacksTakeProfit(g_held[index]))
         continue;
      uint code = SendStops(g_held[index], tick);
      if(bare && IsPastItsStop(g_held[index], tick))
         overrun = true;
      else
         if(bare && LastingRefusal(code) != "")
            refused = true;
     }
   if(overrun)
      Refuse(tick, "a position without a stop loss is past its level");
   g_stop_refusals = refused ? g_stop_refusals + 1 : 0;
   if(g_stop_refusals >= STOP_ATTEMPTS)
      g_stops_refused = true;
   else
      if(refused)
         g_protect_at = (long)tick.time + STOP_RETRY_SECONDS;
   return !overrun && !g_stops_refused;
  }
