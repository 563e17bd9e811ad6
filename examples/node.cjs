// npm install @grpc/grpc-js @grpc/proto-loader
const path = require("node:path");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const options = { includeDirs: [path.join(__dirname, "../protos")], keepCase: true, enums: String };
const { CardService } = grpc.loadPackageDefinition(loader.loadSync("fourtell/card/v1/card.proto", options)).fourtell.card.v1;

const client = new CardService(process.env.FOURTELL_CARD_ADDRESS ?? "127.0.0.1:50051", grpc.credentials.createInsecure());
const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${process.env.FOURTELL_API_KEY}`);

const payment = { card_id: "card-42", amount: 42.5, merchant: "Corner Shop" };
client.Score(payment, metadata, { deadline: Date.now() + 5000 }, (error, reply) => {
  if (error) throw error;
  console.log(reply.action, reply.fraud_probability);
  client.close();
});
